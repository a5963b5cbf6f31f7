#include "harness/agents/model/prompt_watch.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <span>

#include "harness/agents/model/response.h"
#include "harness/host/json.h"

namespace reprise {
namespace {

using nlohmann::json;

constexpr size_t max_watched_conversations = 64;

// No context is smaller, so a lower count comes from a server that does not really count.
constexpr uint64_t smallest_context_tokens = 256;

// For what a chat template puts around a message.
constexpr uint64_t template_tokens = 32;

// No tokenizer joins two words, or more than about this many letters.
constexpr uint64_t longest_token_letters = 16;

// Single letters are left out, since they can join the word before them, as in "don't".
uint64_t count_words(std::string_view text) {
  uint64_t words = 0;
  uint64_t letters = 0;
  for (const unsigned char byte : text) {
    if ((byte & 0xc0) == 0x80) continue;  // the rest of a character
    letters = byte >= 0x80 || std::isalnum(byte) != 0 ? letters + 1 : 0;
    if (letters % longest_token_letters == 2) ++words;
  }
  return words;
}

uint64_t words_in_content(const json& value) {
  if (value.is_string()) return count_words(value.get_ref<const std::string&>());
  uint64_t words = 0;
  if (value.is_array()) {
    for (const json& part : value) words += words_in_content(part);
  } else if (value.is_object()) {
    for (const char* key : {"content", "text", "output"}) {
      words += words_in_content(member(value, key));
    }
  }
  return words;
}

// Anthropic's results of tools are messages of the user too.
bool is_users_own(const json& message) {
  return member(message, "role") == "user" &&
         !std::ranges::all_of(member(message, "content"), [](const json& block) {
           return member(block, "type") == "tool_result";
         });
}

// The messages that a request adds to the one before it.
struct AddedMessages {
  uint64_t least_tokens = 0;
  uint64_t most_tokens = 0;
  bool user_speaks = false;
};

// The model's own messages may be all reasoning, so they add nothing to the lower bound.
AddedMessages measure_messages(std::span<const json> messages) {
  AddedMessages added;
  uint64_t words = 0;
  for (const json& message : messages) {
    added.most_tokens += json_line(message).size() / 2 + template_tokens;
    added.user_speaks |= is_users_own(message);
    if (member(message, "role") != "assistant" && member(message, "type") != "reasoning") {
      words += words_in_content(message);
    }
  }
  added.least_tokens = words * 3 / 4;
  return added;
}

// Whether the request lets the server shorten the prompt, or add to it with tools of its own.
bool server_may_edit_prompt(const json& request) {
  for (const char* key : {"context_management", "previous_response_id", "conversation",
                          "transforms", "truncate_prompt_tokens", "mcp_servers"}) {
    if (!member(request, key).empty()) return true;
  }
  return member(request, "truncation") == "auto" ||
         std::ranges::any_of(member(request, "tools"), [](const json& tool) {
           return !tool.contains("function") && !tool.contains("parameters") &&
                  !tool.contains("input_schema");
         });
}

// One for each number of messages, from none to all. They cover the other fields and the server
// too, since a gateway can send each call to another, which counts in its own way.
std::vector<size_t> prefix_hashes(const json& other_fields, const json& response,
                                  std::span<const json> messages) {
  const std::hash<std::string> hash;
  std::string start = json_line(other_fields);
  for (const char* key : {"model", "provider", "system_fingerprint"}) {
    start += text_member(response, key);
  }
  std::vector<size_t> hashes{hash(start)};
  for (json message : messages) {
    if (member(message, "content").is_array()) {
      for (json& block : message["content"]) {
        if (block.is_object()) block.erase("cache_control");  // it moves to the last message
      }
    }
    hashes.push_back(hash(std::to_string(hashes.back()) + json_line(message)));
  }
  return hashes;
}

// Such as 4096 or 2050: a server keeps a few tokens more or less than a context, or half of one.
bool is_near_a_context_size(uint64_t counted) {
  return (counted + 4) % 1024 <= 8;
}

// Some servers count only what their cache lacked, without saying so. But a count that stands
// still, or lies at a round size, is that of a context.
bool may_count_only(const AddedMessages& added, uint64_t counted, uint64_t counted_before) {
  return counted >= added.least_tokens && counted <= added.most_tokens &&
         counted != counted_before && !is_near_a_context_size(counted);
}

uint64_t minus_or_zero(uint64_t tokens, uint64_t dropped) {
  return tokens - std::min(tokens, dropped);
}

}  // namespace

std::optional<std::string> PromptWatch::find_truncation(const ModelCall& call) {
  json request = parse_json_or_null(call.request);
  const char* key = request.contains("input") ? "input" : "messages";
  if (!member(request, key).is_array() || server_may_edit_prompt(request)) return std::nullopt;
  const json::array_t messages = std::move(request[key].get_ref<json::array_t&>());
  request.erase(key);
  const std::vector<size_t> hashes = prefix_hashes(request, whole_response(call), messages);

  const std::scoped_lock lock(mutex_);
  const auto earlier = std::ranges::find_if(conversations_, [&](const Conversation& one) {
    return one.messages < messages.size() && hashes[one.messages] == one.hash;
  });
  const bool is_new = earlier == conversations_.end();
  Conversation now = is_new ? Conversation{} : *earlier;
  const AddedMessages added = measure_messages(std::span(messages).subspan(now.messages));
  if (added.user_speaks) now.least_tokens = now.least_tokens_without_reasoning;
  now.least_tokens += added.least_tokens;
  now.least_tokens_without_reasoning += added.least_tokens;

  // Some servers give one made-up count for every prompt.
  const uint64_t counted = call.input_tokens;
  if (!first_count_) first_count_ = counted;
  counts_vary_ |= counted != *first_count_;
  const bool is_believed =
      counted >= smallest_context_tokens && (counts_vary_ || is_near_a_context_size(counted));

  // A gateway may leave the cached tokens out of its count.
  const uint64_t most_seen = counted + call.cached_tokens + counted / 100 + template_tokens;
  if (is_believed && most_seen < now.least_tokens &&
      !may_count_only(added, counted, now.counted_tokens)) {
    return fmt::format(
        "the server truncated the prompt: it counted {} tokens of at least {}. Give the model a "
        "longer context, for Ollama with OLLAMA_CONTEXT_LENGTH",
        counted, now.least_tokens);
  }

  // A conversation that is taken up in the middle can hold any amount of reasoning.
  const bool has_replies = std::ranges::any_of(messages, [](const json& message) {
    return member(message, "role") == "assistant" || member(message, "type") == "reasoning";
  });
  if (is_new && has_replies) now.last_reasoning_tokens = now.all_reasoning_tokens = counted;
  now.least_tokens = std::max(now.least_tokens, minus_or_zero(counted, now.last_reasoning_tokens));
  now.least_tokens_without_reasoning = std::max(now.least_tokens_without_reasoning,
                                                minus_or_zero(counted, now.all_reasoning_tokens));
  const bool reasoned = read_reply(call).value_or(ChatReply{}).reasoned;
  now.last_reasoning_tokens = reasoned ? call.output_tokens : 0;
  now.all_reasoning_tokens += now.last_reasoning_tokens;
  now.messages = messages.size();
  now.hash = hashes.back();
  now.counted_tokens = counted;
  conversations_.push_front(now);
  if (conversations_.size() > max_watched_conversations) conversations_.pop_back();
  return std::nullopt;
}

}  // namespace reprise
