// A model's replies from a trace, which stand in for its provider.
#pragma once

#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness/agents/model/http_post.h"
#include "recorder/model/conversation.h"

namespace reprise {

// The agent asked its model more often than the recording did.
class NoRecordedReply : public std::runtime_error {
 public:
  NoRecordedReply() : std::runtime_error("the recording has no further reply") {}
};

struct RecordedAnswer {
  std::unique_ptr<Post> post;  // it has ended: without an answer, if none was left
  bool was_retried = false;    // the recording sent the same request again
};

// Each reply is given once. Any thread may use it.
class RecordedReplies {
 public:
  explicit RecordedReplies(std::vector<ModelCall> calls)
      : calls_(std::move(calls)), taken_(calls_.size()) {}

  // The first call that is left with these very bytes as its request, since calls made at once can
  // arrive in any order; or else the first that is left. Null if none is.
  const ModelCall* take(std::string_view request);

  // The same, in the form of a server's answer.
  RecordedAnswer answer(std::string_view request);

  // Null if the recording has no call.
  const ModelCall* first() const { return calls_.empty() ? nullptr : &calls_.front(); }

  const std::vector<ModelCall>& calls() const { return calls_; }

  bool used_up();

 private:
  std::mutex mutex_;
  std::vector<ModelCall> calls_;
  std::vector<bool> taken_;
};

}  // namespace reprise
