#include "harness/batch/batch.h"

#include <fmt/format.h>

#include <set>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr const char* other_inputs = "another batch has given it other inputs";

WorkData record_trial(const WorkData& order, const Caller& caller) {
  auto [spec, settings] = settings_from_data(order.at("settings"));
  const std::string folder = order.at("scenario");
  add_policy_beside(folder, spec);
  const Scenario scenario = load_scenario(folder, settings.granted);
  if (order.at("digest") != scenario.task.digest) {
    throw InputError("the scenario changed while the batch ran");
  }
  throw_if_aborted(record_new_episode({scenario, spec, settings.host},
                                      {order.at("output").get<std::string>(), true}, caller));
  return {};
}

// The places are locks, so that the limit holds for all the batches on a folder together.
bool take_place(LockSet& locks, const BatchAgent& agent) {
  if (!agent.limit) return true;
  for (uint64_t place = 0; place < *agent.limit; ++place) {
    if (locks.try_take(fmt::format("place {} {}", place, agent.name))) return true;
  }
  return false;
}

// What the trials of one run share.
struct BatchRun {
  const BatchPlan& plan;
  const BatchFolder& folder;
  const Caller& caller;
  BatchWork work;
  std::set<Series> refused;  // for bad input, which their other trials would meet too
  bool met_other_batch = false;
};

class TrialJob final : public RecordingJob {
 public:
  TrialJob(BatchRun& run, const Trial& trial)
      : RecordingJob(trial_work, run.folder.files(trial), run.plan.settings),
        run_(run),
        trial_(trial) {
    name = fmt::format("{}, {}, trial {}", scenario().name, agent().name, trial.number);
    need = run.plan.memory_need(scenario());
    cores = run.plan.cores(scenario());
  }

  Claim claim() override {
    auto locks = std::make_shared<LockSet>(run_.folder.locks());
    if (!locks->try_take(BatchFolder::lock_name(trial_))) {
      if (!std::exchange(run_.met_other_batch, true)) {
        run_.caller.note("another batch is at work in this folder; the two share the episodes");
      }
      return {Claim::Kind::taken_elsewhere};
    }
    if (!needs_recording()) return {Claim::Kind::needless};
    if (!take_place(*locks, agent())) return {Claim::Kind::lane_is_full};
    return {.locks = std::move(locks)};
  }

  std::optional<Failure> collect(const Failure& death) override {
    if (!run_.folder.is_current(trial_.series)) {
      std::filesystem::remove(files().partial);
      return Failure{ExitStatus::bad_input, other_inputs};
    }
    std::optional<Failure> failure = RecordingJob::collect(death);
    // No trace is read here, so damaged data is the store's or the machine's.
    if (failure && failure->status == ExitStatus::no) failure->status = ExitStatus::host_failed;
    return failure;
  }

  void fail(const Failure& failure) override {
    if (failure.status == ExitStatus::bad_input) return refuse(failure.message);
    add_problem(BatchProblem::Kind::harness_error, trial_.number, failure.message);
  }

 private:
  const SuiteEntry& scenario() const { return *trial_.series.scenario; }
  const BatchAgent& agent() const { return *trial_.series.agent; }

  bool needs_recording() {
    if (run_.refused.contains(trial_.series) || run_.folder.is_finished(trial_)) return false;
    if (run_.folder.is_current(trial_.series)) return !rescue();
    refuse(other_inputs);
    return false;
  }

  WorkData order() const override {
    return {{"scenario", scenario().folder.string()},
            {"digest", scenario().digest},
            {"settings", settings_data(run_.plan.spec_of(trial_), run_.plan.settings)}};
  }

  bool is_wanted(const TraceReader& trace) const override {
    return trace.header().task.digest == scenario().digest;
  }

  void finished(bool rescued, const std::optional<Failure>& unsigned_because) override {
    if (!rescued) ++run_.work.recorded;
    if (!unsigned_because) return;
    run_.caller.note(
        add_problem(BatchProblem::Kind::harness_error, trial_.number, unsigned_because->message));
  }

  void refuse(const std::string& cause) {
    if (!run_.refused.insert(trial_.series).second) return;
    run_.caller.note(add_problem(BatchProblem::Kind::bad_input, std::nullopt, cause));
  }

  // Returns its description.
  std::string add_problem(BatchProblem::Kind kind, std::optional<uint64_t> trial,
                          const std::string& cause) {
    run_.work.problems.push_back({kind, scenario().name, agent().name, trial, cause});
    return describe(run_.work.problems.back());
  }

  BatchRun& run_;
  Trial trial_;
};

}  // namespace

const Work trial_work{"trial", record_trial};

BatchWork record_batch(const BatchPlan& plan, const BatchFolder& folder, const PoolLimits& limits,
                       const Caller& caller) {
  BatchRun run{plan, folder, caller};
  const auto [planned, finished] = count_episodes(plan, folder);
  Backlog backlog{.total = planned, .done = finished, .folder = folder.path()};
  for (const BatchAgent& agent : plan.agents) {
    backlog.lanes.emplace_back([&run, cursor = TrialCursor(plan, agent)]() mutable {
      const std::optional<Trial> trial = cursor.next();
      return trial ? std::make_unique<TrialJob>(run, *trial) : nullptr;
    });
  }
  run.work.attempts = run_pool(backlog, limits, caller);
  return std::move(run.work);
}

}  // namespace reprise
