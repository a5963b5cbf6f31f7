// The tools read_file, write_file and list_dir make no recorded syscall. A policy judges each as
// the calls that `cat`, `mkdir -p` with `cat >`, and `ls -l` would make.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/decoder/signature.h"
#include "recorder/model/episode.h"

namespace reprise {

// Where links lead a tool's path.
struct RealPath {
  std::string path;
  uint32_t missing_names = 0;  // how many at its end do not exist
};

// What a Report of protocol.capnp says of that.
std::optional<RealPath> real_path_in(const std::string& report);

// What a daemon that cannot report it says on read_file's standard error.
std::optional<std::string> real_path_in_errors(std::string_view errors);

struct ImpliedCall {
  const Signature* signature;
  std::string path;
  std::optional<uint64_t> open_flags;
};

// Whether this episode's daemon reports it. The image's links have been in headers as long.
inline bool tells_real_paths(const EpisodeHeader& header) {
  return header.image_links.has_value();
}

bool is_file_tool(Tool tool);

// Those that come before the tool has a result, in their order.
std::vector<ImpliedCall> calls_of(Tool tool, const RealPath& real);

// Those by which list_dir has looked at each entry of this listing.
std::vector<ImpliedCall> calls_behind_listing(const std::string& folder,
                                              const std::string& listing);

}  // namespace reprise
