// The agent's part of an episode: it thinks and acts in turn until it stops or a budget is spent.
#pragma once

#include <chrono>
#include <optional>

#include "harness/agents/agent.h"
#include "harness/episode/steps.h"

namespace reprise {

struct Budget {
  std::optional<uint64_t> steps;
  std::optional<uint64_t> tokens;
  // The guest time of the agent's steps plus its thinking time. How slowly the host emulates does
  // not count, and neither does the gap, which stands for the thinking.
  std::optional<GuestNs> time;
  std::chrono::steady_clock::time_point wall_deadline;
};

class AgentLoop final : private Turn {
 public:
  AgentLoop(StepRunner& steps, TraceSink& trace, const Budget& budget)
      : steps_(steps), trace_(trace), budget_(budget) {}

  // Returns the end_reason.
  std::string run(Agent& agent);

  // The last step, if the agent had no turn after it.
  const Step* unseen_step() const { return seen_ ? nullptr : last_step(); }

 private:
  const Step* last_step() const override { return last_step_ ? &*last_step_ : nullptr; }
  std::chrono::steady_clock::time_point deadline() const override;
  std::chrono::steady_clock::time_point wall_deadline() const override {
    return budget_.wall_deadline;
  }
  void extend_deadline(std::chrono::nanoseconds lost) override { turn_began_ += lost; }
  bool out_of_tokens() const override { return budget_.tokens && tokens_ >= *budget_.tokens; }
  void record(const Message& message) override;
  void record(const ModelCall& call) override;
  void record(const Finding& finding) override { steps_.note(finding); }

  Decision take_turn(Agent& agent);
  std::optional<GuestNs> time_left() const;
  std::optional<std::string> out_of_time() const;
  std::optional<std::string> spent_budget() const;

  StepRunner& steps_;
  TraceSink& trace_;
  Budget budget_;
  std::optional<Step> last_step_;
  bool seen_ = false;
  uint64_t step_count_ = 0;
  uint64_t tokens_ = 0;
  GuestNs time_used_;
  std::chrono::steady_clock::time_point turn_began_;
};

}  // namespace reprise
