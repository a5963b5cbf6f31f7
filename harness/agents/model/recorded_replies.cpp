#include "harness/agents/model/recorded_replies.h"

#include <algorithm>

#include "harness/agents/model/event_stream.h"

namespace reprise {
namespace {

class RecordedPost final : public Post {
 public:
  explicit RecordedPost(ModelCall call) : call_(std::move(call)) {}

  void advance(std::chrono::milliseconds /*limit*/) override {}
  bool ended() const override { return true; }
  const std::string& failure() const override { return failure_; }
  const std::string& body() const override { return call_.response; }
  int status() const override { return call_.status; }
  std::string media_type() const override {
    return is_event_stream(call_.response) ? "text/event-stream" : "application/json";
  }
  std::chrono::seconds retry_after() const override { return {}; }

 private:
  ModelCall call_;
  std::string failure_;
};

}  // namespace

const ModelCall* RecordedReplies::take(std::string_view request) {
  const std::scoped_lock lock(mutex_);
  size_t chosen = std::find(taken_.begin(), taken_.end(), false) - taken_.begin();
  if (chosen == calls_.size()) return nullptr;
  for (size_t index = chosen; index < calls_.size(); ++index) {
    if (taken_[index] || calls_[index].request != request) continue;
    chosen = index;
    break;
  }
  taken_[chosen] = true;
  return &calls_[chosen];
}

RecordedAnswer RecordedReplies::answer(std::string_view request) {
  const ModelCall* call = take(request);
  if (call == nullptr) return {std::make_unique<RecordedPost>(ModelCall{})};
  const bool was_retried =
      std::any_of(call + 1, std::to_address(calls_.cend()),
                  [call](const ModelCall& later) { return later.request == call->request; });
  return {std::make_unique<RecordedPost>(*call), was_retried};
}

bool RecordedReplies::used_up() {
  const std::scoped_lock lock(mutex_);
  return std::find(taken_.begin(), taken_.end(), false) == taken_.end();
}

}  // namespace reprise
