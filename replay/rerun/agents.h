// The two agents of a rerun. Neither runs or reaches anything that the trace names.
#pragma once

#include <memory>
#include <vector>

#include "harness/agents/agent.h"
#include "recorder/trace/reader.h"

namespace reprise {

// The agent's steps lie between the set-up and this index.
uint32_t end_of_actions(const TraceReader& trace);

// Time or a failure ended the agent's part, which a rerun's agent would not notice by itself.
bool was_cut_short(const Conclusion& conclusion);

// The calls that got a response in time. Failures are among them, and a rerun judges them anew.
std::vector<ModelCall> answered_calls(const TraceReader& trace);

// Takes the trace's actions, reading one at a time. Throws InputError if one cannot be taken again.
std::unique_ptr<Agent> make_recorded_agent(const TraceReader& trace);

// The agent of the request, with the trace's replies in place of a model. Throws InputError.
std::unique_ptr<Agent> make_agent_on_replies(const TraceReader& trace, AgentRequest request);

}  // namespace reprise
