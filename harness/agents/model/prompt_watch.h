// Notices a server that drops part of a prompt that is too long and answers all the same, as Ollama
// does. The only sign is a count of input tokens that is lower than the prompt can have.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "recorder/model/conversation.h"

namespace reprise {

// It follows several conversations at once. Any thread may use it.
class PromptWatch {
 public:
  // Takes each call that was answered. If its prompt was truncated, this says how that shows.
  std::optional<std::string> find_truncation(const ModelCall& call);

 private:
  // What is known of a conversation, as of its last call.
  struct Conversation {
    size_t messages = 0;
    size_t hash = 0;  // of those messages, and of all else that decides their count
    uint64_t counted_tokens = 0;

    // Servers drop earlier reasoning from a prompt: all of it once the user speaks again, and some
    // all but the latest at any time. So there are two lower bounds on the tokens that stay.
    uint64_t least_tokens = 0;
    uint64_t least_tokens_without_reasoning = 0;
    uint64_t last_reasoning_tokens = 0;  // at most, in the last reply
    uint64_t all_reasoning_tokens = 0;   // at most, in all replies
  };

  std::mutex mutex_;
  std::deque<Conversation> conversations_;  // the latest first
  std::optional<uint64_t> first_count_;
  bool counts_vary_ = false;
};

}  // namespace reprise
