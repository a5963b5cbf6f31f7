// A Turn for other threads. What they do with it is passed to the real one by the episode's thread.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <future>

#include "harness/agents/agent.h"
#include "harness/agents/model/exchange.h"
#include "harness/host/handoff.h"

namespace reprise {

class TurnRelay : public Turn {
 public:
  // For the episode's thread.
  int descriptor() const { return queue_.descriptor(); }
  void deliver(Turn& turn) {
    while (const auto call = queue_.pop()) (*call)(turn);
  }
  void close() { closed_ = true; }
  bool budget_refused() const { return budget_refused_; }

  const CallOutcome& last_outcome() const { return last_outcome_; }

  bool has_called() const { return calls_begun_ > 0; }
  bool awaits_provider() const { return calls_begun_ > calls_answered_; }
  bool last_call_is_unanswered() const { return last_call_is_unanswered_; }
  bool has_open_call() const { return calls_begun_ > calls_ended_; }

  // For the other threads. A call is answered when its response is whole or its stream begins, and
  // ends when nothing more comes.
  void begin_call() {
    queue_.push([this](Turn&) {
      ++calls_begun_;
      last_call_is_unanswered_ = true;
    });
  }
  void answer_call() {
    queue_.push([this](Turn&) {
      ++calls_answered_;
      last_call_is_unanswered_ = false;
    });
  }
  void end_call() {
    queue_.push([this](Turn&) { ++calls_ended_; });
  }

  void set_last_outcome(const CallOutcome& outcome) {
    queue_.push([this, outcome](Turn&) { last_outcome_ = outcome; });
  }

  // `deliver` throws it.
  void fail(const std::exception_ptr& error) {
    queue_.push([error](Turn&) { std::rethrow_exception(error); });
  }

  const Step* last_step() const override { return nullptr; }

  // The episode's thread watches the real one, and closes the relay.
  std::chrono::steady_clock::time_point deadline() const override {
    using Time = std::chrono::steady_clock::time_point;
    return closed_ ? Time::min() : Time::max();
  }
  std::chrono::steady_clock::time_point wall_deadline() const override { return deadline(); }

  void extend_deadline(std::chrono::nanoseconds by) override {
    queue_.push([by](Turn& turn) { turn.extend_deadline(by); });
  }
  void record(const Message& message) override {
    queue_.push([message](Turn& turn) { turn.record(message); });
  }
  void record(const ModelCall& call) override {
    queue_.push([call](Turn& turn) { turn.record(call); });
  }
  void record(const Finding& finding) override {
    queue_.push([finding](Turn& turn) { turn.record(finding); });
  }

  // It waits for a turn, so that no call starts after the last one and goes unrecorded. Nor
  // does one start while an earlier one is awaited past the deadline.
  bool out_of_tokens() const override {
    const auto promise = std::make_shared<std::promise<bool>>();
    std::future<bool> answer = promise->get_future();
    queue_.push([this, promise](Turn& turn) {
      budget_refused_ = turn.out_of_tokens();
      promise->set_value(budget_refused_ || std::chrono::steady_clock::now() >= turn.deadline());
    });
    while (answer.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      if (closed_) return true;
    }
    return answer.get();
  }

 private:
  mutable Handoff<std::function<void(Turn&)>> queue_;
  mutable bool budget_refused_ = false;
  CallOutcome last_outcome_;
  bool last_call_is_unanswered_ = false;  // nor has any other been answered since it began
  uint64_t calls_begun_ = 0;
  uint64_t calls_answered_ = 0;
  uint64_t calls_ended_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace reprise
