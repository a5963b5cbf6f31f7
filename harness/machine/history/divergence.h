// The first difference between a recording and its replay.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/model/step.h"
#include "recorder/syscalls/event.h"

namespace reprise {

struct Divergence {
  uint32_t step = 0;
  // syscalls, stdout, stderr, exit_code, guest_time, file_changes, report or state_digest
  std::string what;
  std::string where;  // within the step, such as "call 1207" or "byte 15"; may be empty
  std::string recorded;
  std::string replayed;
};

// Each says how the two differ, if they do, and leaves `step` to the caller.
std::optional<Divergence> compare_results(const StepResult& recorded, const StepResult& replayed);
std::optional<Divergence> compare_digests(const std::optional<Sha256>& recorded,
                                          const std::optional<Sha256>& replayed);

// For two events that differ; either is null if its side had none left. `call_name` is that of the
// call which the recorded thread was in.
Divergence describe_events(const SyscallEvent* recorded, const SyscallEvent* replayed,
                           const std::string& call_name);

}  // namespace reprise
