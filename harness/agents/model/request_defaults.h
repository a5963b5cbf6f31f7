// The fields that Reprise adds to a request unasked. Not every model or account takes them all, and
// only the provider knows which, so they give way to its refusals.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/agents/agent.h"
#include "harness/agents/model/chat.h"
#include "harness/agents/step_text.h"

namespace reprise {

class RequestDefaults {
 public:
  // `chosen` holds the fields that the user has set, which get no default.
  RequestDefaults(const Dialect& dialect, const nlohmann::json& chosen);

  // Takes the values that a recorded request had. Its replies answer those, whatever today's are.
  void follow(const nlohmann::json& recorded_request);

  void add_to(nlohmann::json& request) const;

  // Lowers or drops the field that the error is about. Returns false if it is about none of them.
  bool give_way(const nlohmann::json& error, bool context_is_full);

 private:
  bool lower_reply_tokens(const std::string& message, bool context_is_full);

  nlohmann::json fields_;  // by JSON pointer
};

// A model that was offered the tools without send_keys, as the first release did, is offered the
// same in a rerun or a fork. Its requests then stay those that its replies and reasoning belong to.
AgentView follow_recording(AgentView view, const AgentRequest& request);

}  // namespace reprise
