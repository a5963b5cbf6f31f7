#include "replay/inspect/step_choice.h"

#include "replay/resume.h"

namespace reprise {

uint32_t choose_step(const TraceReader& trace, std::optional<uint64_t> asked) {
  uint32_t last = std::max(trace.finished_step_count(), 1U) - 1;
  if (last > 0 && trace.step(last).kind == StepKind::verifier) --last;
  check_resumable(trace, asked.value_or(last));
  return asked.value_or(last);
}

}  // namespace reprise
