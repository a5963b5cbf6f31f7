#include "harness/agents/model/request_defaults.h"

#include <fmt/format.h>

#include <charconv>

#include "harness/agents/model/provider_errors.h"
#include "harness/agents/model/recorded_replies.h"
#include "harness/host/json.h"

namespace reprise {
namespace {

using nlohmann::json;

// Anthropic's API has no default. Its models think within this limit, and all current ones take it.
constexpr uint64_t default_reply_tokens = 64'000;
constexpr uint64_t least_reply_tokens = 1000;
constexpr const char* reply_tokens_field = "/max_tokens";

json default_fields_of(const Dialect& dialect) {
  if (&dialect == &messages_dialect) {
    return {{reply_tokens_field, default_reply_tokens}, {"/stream", true}};
  }
  if (&dialect == &responses_dialect) {
    return {{"/include", json::array({"reasoning.encrypted_content"})},
            {"/reasoning/summary", "auto"},
            {"/stream", true}};
  }
  return json::object();
}

}  // namespace

RequestDefaults::RequestDefaults(const Dialect& dialect, const json& chosen)
    : fields_(json::object()) {
  const json all = default_fields_of(dialect);
  for (const auto& [name, value] : all.items()) {
    if (!chosen.contains(json::json_pointer(name))) fields_[name] = value;
  }
}

void RequestDefaults::follow(const json& recorded_request) {
  const json todays = std::exchange(fields_, json::object());
  for (const auto& [name, value] : todays.items()) {
    const json::json_pointer where(name);
    if (recorded_request.contains(where)) fields_[name] = recorded_request[where];
  }
}

void RequestDefaults::add_to(json& request) const {
  for (const auto& [name, value] : fields_.items()) request[json::json_pointer(name)] = value;
}

bool RequestDefaults::give_way(const json& error, bool context_is_full) {
  // OpenAI names the field, as in "reasoning.summary".
  const std::string parameter = text_member(error, "param");
  const std::string top = parameter.substr(0, parameter.find_first_of(".["));
  if (top == "reasoning") return fields_.erase("/reasoning/summary") > 0;
  if (top == "include" || top == "stream") return fields_.erase("/" + top) > 0;
  return lower_reply_tokens(error_text(error), context_is_full);
}

// The limit can be above the model's own, or leave too little of the context for the prompt.
bool RequestDefaults::lower_reply_tokens(const std::string& message, bool context_is_full) {
  const uint64_t tokens = count_member(fields_, reply_tokens_field);
  const bool is_the_cause =
      message.find(context_is_full ? std::to_string(tokens) : "max_tokens") != std::string::npos;
  if (tokens <= least_reply_tokens || !is_the_cause) return false;

  // Anthropic states the model's maximum: "max_tokens: 64000 > 32000, which is the maximum".
  uint64_t stated = 0;
  const std::string lead = fmt::format("max_tokens: {} > ", tokens);
  if (const size_t found = message.find(lead); found != std::string::npos) {
    std::from_chars(message.data() + found + lead.size(), message.data() + message.size(), stated);
  }
  fields_[reply_tokens_field] = stated > 0 && stated < tokens ? stated : tokens / 2;
  return true;
}

AgentView follow_recording(AgentView view, const AgentRequest& request) {
  // A program's requests can have any form, so this looks for the tools' names as strings of JSON.
  const auto offers = [](const ModelCall& call, std::string_view tool) {
    return call.request.find(fmt::format("\"{}\"", tool)) != std::string::npos;
  };
  const auto follow = [&](const ModelCall& call) {
    if (offers(call, "list_changes") && !offers(call, "send_keys")) {
      view.toolset = view.toolset.without({Tool::send_keys});
    }
  };
  for (const PastStep& past : request.history) {
    if (past.call) follow(*past.call);
  }
  if (request.recorded_replies) std::ranges::for_each(request.recorded_replies->calls(), follow);
  return view;
}

}  // namespace reprise
