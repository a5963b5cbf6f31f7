// A task folder in Harbor's layout. docs/scenarios.md describes it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/store/images/image.h"
#include "recorder/model/conversation.h"
#include "recorder/model/task.h"

namespace reprise {

// As it is constructed, it is the episode that `run` gives without a scenario.
struct Scenario {
  Task task;
  ImageSource image;
  std::optional<Action> solution;  // what the oracle does; its files lie under /solution
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> disk_bytes;
  uint32_t cpus = 1;
  std::vector<Finding> notices;  // where the episode will differ from what the task asks for
};

// `granted` holds the host's variables that ${VAR} may be filled from. Throws InputError.
Scenario load_scenario(const std::filesystem::path& folder, const Environment& granted);

// The scripts in the scenario's wrong/, by name, each as a stand-in for `solution`. They run beside
// its files, so that one can start from the right answer and spoil it.
std::map<std::string, Action> load_wrong_solutions(const std::filesystem::path& folder,
                                                   const Action& solution);

}  // namespace reprise
