#include "replay/verify/conversation_check.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "harness/agents/json_input.h"
#include "harness/agents/model/api.h"
#include "harness/agents/model/response.h"
#include "harness/agents/model/tool_calls.h"
#include "recorder/codec/text.h"
#include "recorder/trace/database.h"
#include "replay/verify/evidence.h"

namespace reprise {
namespace {

constexpr size_t quoted_message_bytes = 60;

std::string in_quotes(std::string_view text) {
  return "'" + printable_line(text, quoted_message_bytes) + "'";
}

// None unless the agent is built in and took part: a rerun of the actions alone keeps its name.
std::optional<std::string> built_in_model(const TraceReader& trace) {
  const EpisodeHeader& header = trace.header();
  const size_t colon = header.agent.find(':');
  if (colon == std::string::npos || find_model_api(header.agent.substr(0, colon)) == nullptr) {
    return std::nullopt;
  }
  const bool is_rerun = header.origin && header.origin->kind == Origin::Kind::rerun;
  if (is_rerun && !Statement(trace.database(), "SELECT 1 FROM model_calls").next()) {
    return std::nullopt;
  }
  return header.agent.substr(colon + 1);
}

void check_token_counts(const ModelCall& call) {
  ModelCall counted{.api = call.api, .response = call.response, .status = call.status};
  count_tokens(counted);
  // Format 1 did not count these apart, and a fork or a copy keeps its calls as they are.
  const bool counts_cache = call.cached_tokens != 0 || call.cache_write_tokens != 0;
  if (call.input_tokens != counted.input_tokens || call.output_tokens != counted.output_tokens ||
      (counts_cache && (call.cached_tokens != counted.cached_tokens ||
                        call.cache_write_tokens != counted.cache_write_tokens))) {
    throw DamagedData("the model call's token counts are not those of its response");
  }
}

// At any depth, which parse_json has bounded.
void collect_strings(const nlohmann::json& value, std::set<Sha256>& strings) {
  if (value.is_string()) strings.insert(Sha256::of(value.get_ref<const std::string&>()));
  if (!value.is_structured()) return;
  for (const nlohmann::json& part : value) collect_strings(part, strings);
}

}  // namespace

ConversationCheck::ConversationCheck(const TraceReader& trace)
    : header_(trace.header()), model_(built_in_model(trace)) {
  if (!header_.task.instruction.empty()) expect_in_request(header_.task.instruction);
}

bool ConversationCheck::follows(uint32_t step) const {
  return model_ && !is_inherited(header_, step);
}

void ConversationCheck::add(uint32_t step, const Message& message) {
  if (!follows(step)) return;
  // The option `extra` can put another system prompt into the request.
  if (message.role == Role::system && header_.agent_options.contains("extra")) return;
  if (message.role == Role::system || message.role == Role::user) {
    expect_in_request(message.text);
    ++rejections_;
    return;
  }
  if (unshown_.empty() || unshown_.front() != message) {
    throw DamagedData(fmt::format("the {} message {} is not in the model's reply",
                                  name_of(message.role), in_quotes(message.text)));
  }
  unshown_.pop_front();
}

void ConversationCheck::add(uint32_t step, const ModelCall& call) {
  // Without an API, it is a program's own account of a call that Reprise did not see.
  if (call.api.empty() && !follows(step)) return;
  check_token_counts(call);
  const nlohmann::json request = parse_json_or_null(call.request);
  if (!request.is_null() && text_member(request, "model") != to_utf8(call.model)) {
    throw DamagedData("the model call names another model than its request does");
  }
  if (!follows(step)) return;
  if (call.model != model_) {
    throw DamagedData(fmt::format("the header's agent is {}, but the model called is {}",
                                  in_quotes(header_.agent), in_quotes(call.model)));
  }
  // The same request again is a retry, so the last reply did not count.
  const Sha256 digest = Sha256::of(call.request);
  if (digest != std::exchange(last_request_, digest)) check_reply_was_used();
  // A recorded request has this mark where a text had the API's key, which is not known here.
  if (call.request.find("[redacted]") == std::string::npos) check_all_was_sent(request);
  unsent_.clear();

  reply_ = read_reply(call).value_or(ChatReply{});
  unshown_.clear();
  if (!reply_.reasoning.empty()) unshown_.push_back({Role::reasoning, reply_.reasoning});
  if (!reply_.text.empty()) unshown_.push_back({Role::assistant, reply_.text});
  next_call_ = rejections_ = 0;
}

void ConversationCheck::add(const Step& step) {
  if (!follows(step.index) || is_tasks_step(step) || is_policys_rollback(step)) return;
  check_all_was_shown();
  while (next_call_ < reply_.calls.size()) {
    if (asks_for(next_call_++, step.action)) return;
    if (rejections_ == 0) break;
    --rejections_;
  }
  throw DamagedData("the action is not the one that the model asked for");
}

// For any other reason, the episode may have ended before the agent took in the last reply.
void ConversationCheck::end(const Conclusion& conclusion) const {
  if (conclusion.end_reason == "finished") check_reply_was_used();
}

void ConversationCheck::check_all_was_sent(const nlohmann::json& request) const {
  if (unsent_.empty()) return;
  std::set<Sha256> strings;
  collect_strings(request, strings);
  for (const auto& [hash, quoted] : unsent_) {
    if (!strings.contains(hash)) throw DamagedData("the model was never told " + quoted);
  }
}

// As JSON carries it, which is without the bytes that are not UTF-8.
void ConversationCheck::expect_in_request(const std::string& text) {
  unsent_.emplace(Sha256::of(parse_json(json_line(text)).get<std::string>()), in_quotes(text));
}

void ConversationCheck::check_all_was_shown() const {
  if (unshown_.empty()) return;
  throw DamagedData(
      fmt::format("the model said {}, and no message shows it", in_quotes(unshown_.front().text)));
}

void ConversationCheck::check_reply_was_used() const {
  check_all_was_shown();
  if (reply_.calls.size() - next_call_ > rejections_) {
    throw DamagedData("the model asked for an action that no step shows");
  }
}

bool ConversationCheck::asks_for(size_t call, const Action& action) const try {
  return action_of(reply_, call, Toolset::with_rollback) == action;
} catch (const InputError&) {
  return false;
}

}  // namespace reprise
