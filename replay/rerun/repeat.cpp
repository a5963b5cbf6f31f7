#include "replay/rerun/repeat.h"

#include <fmt/format.h>

#include "harness/agents/model/recorded_replies.h"
#include "recorder/system/errors.h"
#include "recorder/trace/database.h"

namespace reprise {
namespace {

Stop recorded_stop(const Conclusion& conclusion) {
  return {is_aborted(conclusion.outcome) ? "end_of_recording" : conclusion.end_reason};
}

class RecordedAgent final : public Agent {
 public:
  explicit RecordedAgent(const TraceReader& trace) : trace_(trace), end_(end_of_actions(trace)) {}

  Decision next(Turn& turn) override {
    if (const Step* last = turn.last_step()) follow(*last);
    if (next_index() >= end_) return recorded_stop(trace_.conclusion());
    Action action = trace_.step(next_index()).action;
    if (action.tool == Tool::rollback && action.to_step < new_indices_.size()) {
      action.to_step = new_indices_[action.to_step];
    }
    expected_index_ = (turn.last_step() != nullptr ? turn.last_step()->index : 0) + 1;
    return action;
  }

 private:
  uint32_t next_index() const { return static_cast<uint32_t>(new_indices_.size()); }

  // Whether the step is rolled back is for today's policy to say, and not for the recording's.
  void follow(const Step& last) {
    new_indices_.push_back(expected_index_);
    if (next_index() < end_ && is_policys_rollback(trace_.step(next_index()))) {
      new_indices_.push_back(last.index);
    }
  }

  const TraceReader& trace_;
  uint32_t end_;
  std::vector<uint32_t> new_indices_{0};  // of the recorded steps that have been taken
  uint32_t expected_index_ = 0;
};

class AgentOnReplies final : public Agent {
 public:
  AgentOnReplies(const TraceReader& trace, std::unique_ptr<Agent> agent)
      : conclusion_(trace.conclusion()), end_(end_of_actions(trace)), agent_(std::move(agent)) {}

  Decision next(Turn& turn) override try {
    const uint32_t index = (turn.last_step() != nullptr ? turn.last_step()->index : 0) + 1;
    if (was_cut_short(conclusion_) && index >= end_) {
      unseen_ = turn.last_step();
      return recorded_stop(conclusion_);
    }
    return agent_->next(turn);
  } catch (const NoRecordedReply&) {
    return Stop{"no_recorded_reply"};
  }

  void finish(const Conclusion& conclusion, const Step* unseen) override {
    agent_->finish(conclusion, unseen != nullptr ? unseen : unseen_);
  }

 private:
  Conclusion conclusion_;
  uint32_t end_;
  std::unique_ptr<Agent> agent_;
  const Step* unseen_ = nullptr;
};

}  // namespace

uint32_t end_of_actions(const TraceReader& trace) {
  Statement verifier(trace.database(),
                     "SELECT step FROM steps WHERE kind = 'verifier' ORDER BY step LIMIT 1");
  return verifier.next() ? static_cast<uint32_t>(verifier.integer(0)) : trace.step_count();
}

bool was_cut_short(const Conclusion& conclusion) {
  return is_aborted(conclusion.outcome) || conclusion.end_reason == "agent_timeout" ||
         conclusion.end_reason == "wall_limit";
}

std::vector<ModelCall> answered_calls(const TraceReader& trace) {
  const uint32_t end = was_cut_short(trace.conclusion()) ? end_of_actions(trace) : UINT32_MAX;
  std::vector<ModelCall> calls;
  for (auto& [step, call] : trace.model_calls()) {
    if (step < end && !call.api.empty() && call.status != 0) calls.push_back(std::move(call));
  }
  return calls;
}

std::unique_ptr<Agent> make_recorded_agent(const TraceReader& trace) {
  for (uint32_t index = 1; index < trace.step_count(); ++index) {
    if (trace.step(index).action.tool != Tool::terminal) continue;
    throw InputError(
        fmt::format("{}: step {} is a session at a terminal, which only replay repeats",
                    trace.path().string(), index));
  }
  return std::make_unique<RecordedAgent>(trace);
}

std::unique_ptr<Agent> make_agent_on_replies(const TraceReader& trace, AgentRequest request) {
  for (const auto& [step, call] : trace.model_calls()) {
    if (!call.api.empty()) continue;
    throw InputError(
        fmt::format("{}: its agent called a model by itself, so the trace has no replies to give; "
                    "record it with --agent-option endpoint=API",
                    trace.path().string()));
  }
  request.recorded_replies = std::make_shared<RecordedReplies>(answered_calls(trace));
  return std::make_unique<AgentOnReplies>(trace, make_agent(request));
}

}  // namespace reprise
