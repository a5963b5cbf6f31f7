// The scenarios under a folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/host/caller.h"
#include "recorder/model/action.h"

namespace reprise {

// What a batch keeps of a scenario. Its files stay on the disk.
struct SuiteEntry {
  std::filesystem::path folder;
  std::string name;
  std::string digest;
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> disk_bytes;
  uint32_t cpus = 1;
  std::string error;  // why it cannot be run, if it cannot
};

// Globs, each tried on a scenario's name, its folder's name and its path within the suite.
struct Selection {
  std::vector<std::string> include;  // none: all
  std::vector<std::string> exclude;
};

// In order of their paths. Throws InputError if there is none, or none for one of `include`.
std::vector<SuiteEntry> find_scenarios(const std::filesystem::path& suite,
                                       const Selection& selection, const Environment& granted,
                                       const Caller& caller);

}  // namespace reprise
