#include "replay/report/losses.h"

#include <fmt/format.h>

#include "harness/episode/losses.h"

namespace reprise {

uint64_t warn_of_losses(const TraceReader& trace, const Caller& caller) {
  uint64_t records = 0;
  for (const auto& [step, finding] : trace.findings()) {
    if (finding.rule != losses_rule || finding.effect != Effect::note) continue;
    caller.note(fmt::format("warning: {}: {}", trace.path().string(), finding.message));
    if (step < trace.step_count()) records += trace.step(step).syscalls_dropped;
  }
  return records;
}

}  // namespace reprise
