// How a step of one episode differs from a step of another.
#pragma once

#include <string>
#include <vector>

#include "recorder/trace/reader.h"

namespace reprise {

struct StepDifference {
  std::string what;  // action, exit_status, stdout, stderr, file_changes or syscalls
  std::string diff;  // unified, and of any bytes
};

// All of an action that the machine sees, as lines.
std::string action_lines(const Action& action);

// In the order above. Times are never compared.
std::vector<StepDifference> diff_results(const Step& first, const Step& second);

struct StepSyscalls {
  SyscallCursor cursor;
  GuestNs started;  // calls before this are the gap's, unless the step is the set-up
};

// The first calls that differ in their thread's name, their name, their paths or their result.
std::optional<StepDifference> diff_syscalls(StepSyscalls first, StepSyscalls second);

}  // namespace reprise
