// The agent that is only a model with the tools: it ends when the model replies without a call.
#pragma once

#include "harness/agents/agent.h"
#include "harness/agents/model/api.h"
#include "harness/agents/options.h"

namespace reprise {

std::unique_ptr<Agent> make_model_agent(const ModelApi& api, const std::string& model,
                                        const AgentRequest& request, AgentOptions& options);

}  // namespace reprise
