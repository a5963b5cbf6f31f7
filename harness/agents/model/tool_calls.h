// A model's calls of tools: their arguments, and the actions that they become.
#pragma once

#include <string>
#include <string_view>

#include "harness/agents/model/chat.h"
#include "recorder/model/action.h"

namespace reprise {

// The member "arguments" as text. OpenAI sends a string of JSON, and some servers an object.
std::string arguments_text(const nlohmann::json& call);

// Servers refuse a history with arguments that do not parse, even ones that they wrote.
std::string arguments_for_history(const ToolCall& call);

// Throws InputError for a call that must not be run.
Action action_of(const ChatReply& reply, size_t call_index, Toolset toolset);

// What the model is told of such a call.
std::string not_run_text(const ToolCall& call, std::string_view cause);

}  // namespace reprise
