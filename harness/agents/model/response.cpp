#include "harness/agents/model/response.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/agents/model/event_stream.h"
#include "harness/host/json.h"
#include "recorder/codec/text.h"

namespace reprise {
namespace {

using nlohmann::json;

bool reports_failure(const ModelCall& call, const json& response) {
  return call.status / 100 != 2 || error_in(response) != nullptr;
}

std::optional<ChatReply> reply_in(const ModelCall& call, const json& response) {
  const Dialect* dialect = dialect_of(call.api);
  if (dialect == nullptr || reports_failure(call, response)) return std::nullopt;
  return dialect->read_reply(response);
}

json error_or_whole(const json& response) {
  const json* error = error_in(response);
  return error != nullptr ? *error : response;
}

// A stream's counts are running totals, and some events hold only one of them.
void raise_counts(ModelCall& call, const json& event) {
  for (const json* holder : {&event, &member(event, "message"), &member(event, "response")}) {
    const json& usage = member(*holder, "usage");
    // Only Anthropic leaves these two out of its count of the input.
    const uint64_t read = count_member(usage, "cache_read_input_tokens");
    const uint64_t written = count_member(usage, "cache_creation_input_tokens");
    call.input_tokens = std::max({call.input_tokens, count_member(usage, "prompt_tokens"),
                                  count_member(usage, "input_tokens") + read + written});
    call.output_tokens = std::max({call.output_tokens, count_member(usage, "completion_tokens"),
                                   count_member(usage, "output_tokens")});
    for (const json* details : {&usage, &member(usage, "prompt_tokens_details"),
                                &member(usage, "input_tokens_details")}) {
      call.cached_tokens =
          std::max({call.cached_tokens, read, count_member(*details, "cached_tokens"),
                    count_member(*details, "prompt_cache_hit_tokens")});
      call.cache_write_tokens = std::max(
          {call.cache_write_tokens, written, count_member(*details, "cache_write_tokens")});
    }
  }
}

}  // namespace

const Dialect* dialect_of(std::string_view path) {
  if (path.ends_with("/completions")) return &chat_completions_dialect;
  if (path.ends_with("/responses")) return &responses_dialect;
  return path.ends_with("/messages") ? &messages_dialect : nullptr;
}

json whole_response(const ModelCall& call) {
  const Dialect* dialect = dialect_of(call.api);
  if (dialect == nullptr || !is_event_stream(call.response)) {
    const std::string text = to_utf8(call.response);
    json value = parse_json_or_null(text);
    return value.is_structured() ? std::move(value) : json(text);
  }
  const std::vector<json> events = parse_events(call.response);
  for (const json& event : events) {
    if (const json* error = error_in(event)) return {{"error", *error}};
    if (!event.is_object())
      return {{"error", "the stream has an event that is cut off or garbled"}};
  }
  return dialect->join_events(events);
}

std::optional<ChatReply> read_reply(const ModelCall& call) {
  return reply_in(call, whole_response(call));
}

ResponseVerdict judge_response(const ModelCall& call) {
  const json response = whole_response(call);
  if (reports_failure(call, response)) return judge_error(call.status, error_or_whole(response));
  if (dialect_of(call.api) == nullptr && response.is_object()) return ResponseVerdict::answered;
  switch (reply_in(call, response).value_or(ChatReply{.end = ReplyEnd::broken}).end) {
    case ReplyEnd::whole:
      return ResponseVerdict::answered;
    case ReplyEnd::cut_off:
      return ResponseVerdict::cut_off;
    case ReplyEnd::refused:
      return ResponseVerdict::refused;
    case ReplyEnd::context_full:
      return ResponseVerdict::context_full;
    case ReplyEnd::broken:
      break;
  }
  return ResponseVerdict::transient;
}

json error_of(const ModelCall& call) {
  const json response = whole_response(call);
  const Dialect* dialect = dialect_of(call.api);
  if (dialect == nullptr || reports_failure(call, response)) return error_or_whole(response);
  if (!dialect->read_reply(response)) {
    return fmt::format("that is no reply of the {} API: {}", dialect->name, error_text(response));
  }
  return "the model did not finish its reply: " + json_line(response);
}

void count_tokens(ModelCall& call) {
  if (is_event_stream(call.response)) {
    for (const json& event : parse_events(call.response)) raise_counts(call, event);
  } else {
    raise_counts(call, parse_json_or_null(to_utf8(call.response)));
  }
}

}  // namespace reprise
