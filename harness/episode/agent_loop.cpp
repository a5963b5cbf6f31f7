#include "harness/episode/agent_loop.h"

#include "harness/agents/model/response.h"
#include "harness/host/cancellation.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/sink.h"

namespace reprise {

using Clock = std::chrono::steady_clock;

std::string AgentLoop::run(Agent& agent) {
  while (true) {
    if (interrupt_signal() != 0) throw Interrupted();
    if (const auto reason = spent_budget()) return *reason;
    const Decision decision = take_turn(agent);
    if (const auto reason = out_of_time()) return *reason;
    if (const auto* stop = std::get_if<Stop>(&decision)) {
      return spent_budget().value_or(stop->reason);
    }

    const GuestNs spent_before = steps_.time_spent();
    last_step_ = steps_.act(std::get<Action>(decision), {budget_.wall_deadline, time_left()});
    seen_ = false;
    ++step_count_;
    time_used_ = time_used_ + (steps_.time_spent() - spent_before);
    if (steps_.stopped()) return "policy";
  }
}

Decision AgentLoop::take_turn(Agent& agent) {
  turn_began_ = Clock::now();
  seen_ = true;
  Decision decision = agent.next(*this);
  const std::chrono::nanoseconds thinking =
      std::max(Clock::now() - turn_began_, Clock::duration::zero());
  time_used_ = time_used_ + GuestNs{static_cast<uint64_t>(thinking.count())};
  return decision;
}

std::optional<GuestNs> AgentLoop::time_left() const {
  if (!budget_.time) return std::nullopt;
  return *budget_.time - std::min(*budget_.time, time_used_);
}

Clock::time_point AgentLoop::deadline() const {
  const std::optional<GuestNs> left = time_left();
  if (!left) return budget_.wall_deadline;
  return std::min(budget_.wall_deadline,
                  turn_began_ + std::chrono::nanoseconds(static_cast<int64_t>(left->count)));
}

std::optional<std::string> AgentLoop::out_of_time() const {
  if (time_left() == GuestNs{}) return "agent_timeout";
  if (Clock::now() >= budget_.wall_deadline) return "wall_limit";
  return std::nullopt;
}

std::optional<std::string> AgentLoop::spent_budget() const {
  if (auto reason = out_of_time()) return reason;
  if (budget_.steps && step_count_ >= *budget_.steps) return "max_steps";
  if (out_of_tokens()) return "max_tokens";
  return std::nullopt;
}

void AgentLoop::record(const Message& message) {
  trace_.add(RecordKind::message, encode(message));
}

void AgentLoop::record(const ModelCall& call) {
  // An outage is not charged. A call without a path is one that a program reported.
  if (call.api.empty() || judge_response(call) != ResponseVerdict::transient) {
    tokens_ += call.input_tokens + call.output_tokens;
  }
  trace_.add(RecordKind::model_call, encode(call));
}

}  // namespace reprise
