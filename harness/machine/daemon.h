// The guest daemon, which the build puts into `reprise` so that it is one file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

extern "C" const char reprise_daemon[], reprise_daemon_end[];

namespace reprise {

inline std::string_view embedded_daemon() {
  return {reprise_daemon, reprise_daemon_end};
}

// What a back end asks of a daemon that has just started, before any episode.
std::string boot_request(uint64_t memory_bytes, const std::vector<std::string>& symbols = {});

// Returns the addresses of the symbols. Throws HostError, or InputError if the image has no shell.
std::vector<uint64_t> read_boot_report(std::string_view report);

}  // namespace reprise
