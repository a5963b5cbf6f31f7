// The episodes under some folders, and what was left out of them.
#pragma once

#include "scoring/sample.h"
#include "tools/cli/command.h"

namespace reprise {

struct UnreadableTrace {
  std::filesystem::path trace;
  std::string error;
};

// What the reader of a result should know about the traces behind it. It goes to standard error as
// it is found.
struct Caveats {
  std::vector<Copy> copies;
  std::vector<UnreadableTrace> unreadable;
  std::vector<Finding> warnings;
  ExitStatus status = ExitStatus::done;  // the worst that an unreadable trace calls for

  void warn(const std::vector<Finding>& findings);

  // For the exception that is being handled.
  void note_unreadable(const std::filesystem::path& trace);
};

// Each recording once, in the order of the paths.
std::vector<Sample> read_samples(const std::vector<std::filesystem::path>& paths, Caveats& caveats);

}  // namespace reprise
