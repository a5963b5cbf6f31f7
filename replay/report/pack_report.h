// What `pack` and `unpack` print.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "replay/pack/pack.h"
#include "tools/cli/terminal.h"

namespace reprise {

inline void print_pack(const std::filesystem::path& pack, const PackContents& contents, bool json) {
  const std::vector<std::string> traces(contents.traces.begin(), contents.traces.end());
  if (json) {
    print_json({{"pack", pack.string()},
                {"traces", traces},
                {"blobs", contents.blobs},
                {"snapshots", contents.snapshots}});
  } else {
    print_line(fmt::format("{}: traces: {}, blobs: {}, boot snapshots: {}", pack.string(),
                           traces.size(), contents.blobs, contents.snapshots));
  }
}

}  // namespace reprise
