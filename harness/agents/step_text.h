// What a model is shown of a step.
#pragma once

#include <string>

#include "harness/agents/tool_table.h"
#include "recorder/model/step.h"

namespace reprise {

struct AgentView {
  uint64_t shown_bytes = 0;          // of each stream
  Toolset toolset = Toolset::basic;  // an agent that can roll back is shown the steps' numbers
};

// From the options shown_bytes and rollback.
AgentView take_view(AgentOptions& options);

// UTF-8, and never empty. Of a stream longer than `shown_bytes`, the middle is left out. It holds
// no times or digests, so the same output gives the same text on every back end.
std::string step_text(const Step& step, const AgentView& view);

inline bool step_failed(const Step& step) {
  const StepResult& result = step.result;
  if (result.ending == Ending::running) return false;
  return result.ending != Ending::exited || result.exit_code != 0;
}

}  // namespace reprise
