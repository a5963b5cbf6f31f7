// What a model is shown of a step.
#pragma once

#include <string>

#include "harness/agents/options.h"
#include "recorder/model/step.h"

namespace reprise {

// The option shown_bytes: how much of each stream a model is shown.
uint64_t take_shown_bytes(AgentOptions& options);

// UTF-8, and never empty. Of a stream longer than `shown_bytes`, the middle is left out. It holds
// no times or digests, so the same output gives the same text on every back end.
std::string step_text(const Step& step, uint64_t shown_bytes);

inline bool step_failed(const Step& step) {
  return step.result.ending != Ending::exited || step.result.exit_code != 0;
}

}  // namespace reprise
