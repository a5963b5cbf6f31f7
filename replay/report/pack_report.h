// What `pack` and `unpack` report.
#pragma once

#include <fmt/format.h>

#include "recorder/output/json_text.h"
#include "recorder/output/text_lines.h"
#include "replay/pack/pack.h"

namespace reprise {

inline nlohmann::ordered_json pack_json(const std::filesystem::path& pack,
                                        const PackContents& contents) {
  return {{"pack", pack.string()},
          {"traces", std::vector<std::string>(contents.traces.begin(), contents.traces.end())},
          {"blobs", contents.blobs},
          {"snapshots", contents.snapshots}};
}

inline std::string pack_text(const std::filesystem::path& pack, const PackContents& contents) {
  return text_line(fmt::format("{}: traces: {}, blobs: {}, boot snapshots: {}", pack.string(),
                               contents.traces.size(), contents.blobs, contents.snapshots));
}

}  // namespace reprise
