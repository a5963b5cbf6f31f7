#include "harness/batch/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <set>
#include <thread>

#include "harness/batch/attempt.h"
#include "harness/batch/capacity.h"
#include "harness/batch/progress.h"
#include "harness/host/cancellation.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds tick{25};

struct Pending {
  Trial trial;
  MemoryNeed need;
  uint64_t failures = 0;
};

// One agent's episodes.
struct Lane {
  const BatchAgent* agent;
  TrialCursor cursor;
  std::list<Pending> waiting;  // taken from the cursor, and neither running nor settled
  bool exhausted = false;
};

struct Running {
  Pending pending;
  Lane* lane;
  std::unique_ptr<Attempt> attempt;
};

// The places are locks, so that the limit holds for all the batches on a folder together.
bool take_place(LockSet& locks, const BatchAgent& agent) {
  if (!agent.limit) return true;
  for (uint64_t place = 0; place < *agent.limit; ++place) {
    if (locks.try_take(fmt::format("place {} {}", place, agent.name))) return true;
  }
  return false;
}

class Scheduler {
 public:
  Scheduler(const BatchPlan& plan, const BatchFolder& folder, const BatchLimits& limits,
            const Caller& caller)
      : plan_(plan),
        folder_(folder),
        limits_(limits),
        notify_(caller),
        at_start_(count_episodes(plan, folder)) {
    for (const BatchAgent& agent : plan.agents) lanes_.push_back({&agent, {plan, agent}});
  }

  BatchWork run() {
    while (interrupt_signal() == 0 && !full_disk_) {
      admit();
      if (running_.empty() && std::ranges::all_of(lanes_, is_through)) break;
      wait_and_collect();
      relieve_memory();
    }
    if (!running_.empty() && !full_disk_) {
      caller_.note("winding up; the same command resumes the batch");
    }
    for (const Running& running : running_) running.attempt->interrupt();
    while (!running_.empty()) wait_and_collect();
    caller_.progress("");
    if (full_disk_) throw HostError(*full_disk_);
    return std::move(work_);
  }

 private:
  enum class Admission : uint8_t { started, nothing_to_start, no_room };

  static bool is_through(const Lane& lane) { return lane.exhausted && lane.waiting.empty(); }

  // The agents take turns. An episode that lacks memory keeps the turn, or small ones would starve
  // it.
  void admit() {
    size_t idle_lanes = 0;
    while (running_.size() < limits_.jobs && idle_lanes < lanes_.size()) {
      const Admission admission = admit_from(lanes_[turn_]);
      if (admission == Admission::no_room) return;
      idle_lanes = admission == Admission::started ? 0 : idle_lanes + 1;
      turn_ = (turn_ + 1) % lanes_.size();
    }
  }

  Admission admit_from(Lane& lane) {
    for (auto next = lane.waiting.begin(); interrupt_signal() == 0;) {
      if (next == lane.waiting.end()) {
        const std::optional<Trial> trial = lane.cursor.next();
        lane.exhausted = !trial;
        if (!trial) break;
        next = lane.waiting.insert(next, {*trial, plan_.memory_need(*trial->series.scenario)});
      }
      const Trial trial = next->trial;
      LockSet locks = folder_.locks();
      if (!locks.try_take(BatchFolder::lock_name(trial))) {
        note_other_batch();
        ++next;
      } else if (!needs_recording(trial)) {
        ++passed_over_;
        next = lane.waiting.erase(next);
      } else if (!take_place(locks, *lane.agent)) {
        break;
      } else if (!has_cores_for(trial) || !budget_.admits(next->need, memory_state())) {
        return Admission::no_room;
      } else {
        running_.push_back(
            {*next, &lane, std::make_unique<Attempt>(plan_, folder_, trial, std::move(locks))});
        work_.most_at_once = std::max<uint64_t>(work_.most_at_once, running_.size());
        lane.waiting.erase(next);
        return Admission::started;
      }
    }
    return Admission::nothing_to_start;
  }

  bool needs_recording(const Trial& trial) {
    if (refused_.contains(trial.series) || folder_.is_finished(trial)) return false;
    if (folder_.is_current(trial.series)) return !rescue_finished(folder_, trial);
    refuse(trial.series, "another batch has given it other inputs");
    return false;
  }

  bool has_cores_for(const Trial& trial) const {
    uint64_t reserved = 0;
    for (const Running& running : running_) {
      reserved += plan_.cores(*running.pending.trial.series.scenario);
    }
    return has_cores(plan_.cores(*trial.series.scenario), reserved, limits_.jobs);
  }

  MemoryState memory_state() const {
    MemoryState state{.available_bytes = available_memory_bytes()};
    for (const Running& running : running_) {
      state.running.push_back({running.pending.need, running.attempt->held_bytes()});
    }
    return state;
  }

  // The youngest episode has the least work to lose. Being given up is no failure of its.
  void relieve_memory() {
    const MemoryState state = memory_state();
    budget_.observe(state);
    if (!budget_.is_short(state)) return;
    Running youngest = std::move(running_.back());
    running_.pop_back();
    youngest.attempt->give_up();
    const AttemptResult result = youngest.attempt->poll().value();
    if (result.kind != AttemptResult::Kind::interrupted) return settle(youngest, result);

    const Trial& trial = youngest.pending.trial;
    caller_.note(fmt::format("memory is short, so {}, {}, trial {} will run again later",
                             trial.series.scenario->name, trial.series.agent->name, trial.number));
    ++work_.given_up;
    halve_company(youngest.pending.need, running_.size());
    youngest.lane->waiting.push_back(youngest.pending);
  }

  void wait_and_collect() {
    show_progress();
    std::this_thread::sleep_for(tick);
    for (auto running = running_.begin(); running != running_.end();) {
      const std::optional<AttemptResult> result = running->attempt->poll();
      if (result) settle(*running, *result);
      running = result ? running_.erase(running) : std::next(running);
    }
  }

  void settle(const Running& running, const AttemptResult& result) {
    switch (result.kind) {
      case AttemptResult::Kind::finished:
        ++work_.recorded;
        ++done_here_;
        if (!result.cause.empty()) report_unsigned(running.pending.trial, result.cause);
        return;
      case AttemptResult::Kind::refused:
        ++passed_over_;
        return refuse(running.pending.trial.series, result.cause);
      case AttemptResult::Kind::harness_error:
        return retry_or_give_up(running, result.cause);
      case AttemptResult::Kind::disk_full:
        if (!full_disk_) full_disk_ = result.cause;
        return;
      case AttemptResult::Kind::interrupted:
        return;
    }
  }

  // The episode stands, so it is not tried again.
  void report_unsigned(const Trial& trial, const std::string& cause) {
    work_.problems.push_back({BatchProblem::Kind::harness_error, trial.series.scenario->name,
                              trial.series.agent->name, trial.number, cause});
    caller_.note(describe(work_.problems.back()));
  }

  void retry_or_give_up(const Running& running, const std::string& cause) {
    if (full_disk_) return;  // it was only told to wind up
    const auto& [trial, need, failures] = running.pending;
    const BatchProblem problem{BatchProblem::Kind::harness_error, trial.series.scenario->name,
                               trial.series.agent->name, trial.number, cause};
    ++work_.harness_errors;
    caller_.note(fmt::format("attempt {} of {} failed: {}", failures + 1, limits_.retries + 1,
                             describe(problem)));
    if (failures < limits_.retries)
      return running.lane->waiting.push_back({trial, need, failures + 1});
    work_.problems.push_back(problem);
    ++done_here_;
  }

  void refuse(const Series& series, const std::string& cause) {
    if (!refused_.insert(series).second) return;
    work_.problems.push_back({BatchProblem::Kind::bad_input, series.scenario->name,
                              series.agent->name, std::nullopt, cause});
    caller_.note(describe(work_.problems.back()));
  }

  void note_other_batch() {
    if (!std::exchange(met_other_batch_, true)) {
      caller_.note("another batch is at work in this folder; the two share the episodes");
    }
  }

  void show_progress() {
    std::string line =
        progress_line({.total = at_start_.planned,
                       .done = done_here_ + std::max(passed_over_, at_start_.finished),
                       .done_here = done_here_,
                       .running = running_.size(),
                       .errors = work_.harness_errors,
                       .elapsed = std::chrono::ceil<std::chrono::seconds>(Clock::now() - began_)});
    if (line != shown_line_) caller_.progress(line);
    shown_line_ = std::move(line);
  }

  const BatchPlan& plan_;
  const BatchFolder& folder_;
  const BatchLimits& limits_;
  const Caller& caller_;
  const EpisodeCount at_start_;
  const Clock::time_point began_ = Clock::now();

  std::vector<Lane> lanes_;
  size_t turn_ = 0;
  std::list<Running> running_;  // the oldest first
  MemoryBudget budget_{limits_.memory_bytes};
  std::optional<std::string> full_disk_;  // the message
  std::set<Series> refused_;
  BatchWork work_;
  uint64_t done_here_ = 0;
  uint64_t passed_over_ = 0;
  bool met_other_batch_ = false;
  std::string shown_line_;
};

}  // namespace

BatchWork record_batch(const BatchPlan& plan, const BatchFolder& folder, const BatchLimits& limits,
                       const Caller& caller) {
  return Scheduler(plan, folder, limits, caller).run();
}

}  // namespace reprise
