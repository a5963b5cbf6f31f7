// A server of a model API: where it is, its key, and how much patience it gets.
#pragma once

#include <chrono>
#include <string>

#include "harness/agents/agent.h"
#include "harness/agents/model/api.h"
#include "harness/agents/model/prompt_watch.h"
#include "harness/agents/options.h"

namespace reprise {

struct Provider {
  const ModelApi* api = nullptr;
  std::string origin;     // the scheme, host and port
  std::string base_path;  // the rest of the base URL, without a final slash
  std::string key;        // empty for a server that needs none
  uint64_t retries = 0;
  std::chrono::seconds request_timeout{};
  Caller caller;
  std::shared_ptr<RecordedReplies> recorded;  // if set, these answer, and no server is reached
  std::shared_ptr<PromptWatch> prompts = std::make_shared<PromptWatch>();
};

// From the options base_url, retries and request_timeout, and the environment. Throws InputError.
Provider make_provider(const ModelApi& api, AgentOptions& options, const AgentRequest& request);

// From the option api, which only OpenAI's API has, or else from the server. Throws InputError.
const Dialect& take_dialect(const Provider& provider, AgentOptions& options);

}  // namespace reprise
