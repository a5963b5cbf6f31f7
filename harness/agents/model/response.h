// What can be read from a call of any model API, whether its response was whole or streamed. All of
// it depends on the recorded call alone, so a rerun reads what the recording did.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/agents/model/chat.h"
#include "harness/agents/model/provider_errors.h"
#include "recorder/model/conversation.h"

namespace reprise {

// Null for a path at which no model replies, such as the one that counts tokens.
const Dialect* dialect_of(std::string_view path);

// The response as one value. A stream's events are joined, and a body that is not JSON is a string.
nlohmann::json whole_response(const ModelCall& call);

// The model's text, reasoning and calls. None if the response is an error or holds no reply.
std::optional<ChatReply> read_reply(const ModelCall& call);

// A response counts as an answer only if it says that the model ended it.
ResponseVerdict judge_response(const ModelCall& call);

// The error of a call that gave no answer: the provider's, or else a string that says what is
// wrong.
nlohmann::json error_of(const ModelCall& call);

// Sets the token counts from the response. Input includes what was cached.
void count_tokens(ModelCall& call);

}  // namespace reprise
