#include "harness/agents/model/tool_calls.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/agents/action_json.h"
#include "harness/host/json.h"
#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr size_t quoted_arguments_bytes = 200;
constexpr size_t max_borrowed_intent_bytes = 1000;

}  // namespace

std::string arguments_text(const nlohmann::json& call) {
  const nlohmann::json& arguments = member(call, "arguments");
  const std::string text =
      arguments.is_string() ? arguments.get<std::string>() : json_line(arguments);
  return text.empty() ? "{}" : text;
}

std::string arguments_for_history(const ToolCall& call) {
  return parse_json_or_null(call.arguments).is_object() ? call.arguments : "{}";
}

Action action_of(const ChatReply& reply, size_t call_index, Toolset toolset) {
  // It may well parse, since servers close what was left open, and yet be half a command.
  if (reply.end == ReplyEnd::cut_off && call_index + 1 == reply.calls.size()) {
    throw InputError("the reply reached its length limit and was cut off");
  }
  const ToolCall& call = reply.calls.at(call_index);
  Action action = action_from_call(call.name, parse_json(call.arguments), toolset);
  if (action.intent.empty()) {
    action.intent = to_utf8(reply.text.substr(0, max_borrowed_intent_bytes));
  }
  return action;
}

std::string not_run_text(const ToolCall& call, std::string_view cause) {
  return fmt::format("This call was not run: {}. It was: {} {}", cause,
                     printable_line(call.name, quoted_arguments_bytes),
                     printable_line(call.arguments, quoted_arguments_bytes));
}

}  // namespace reprise
