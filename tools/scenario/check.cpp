#include "tools/scenario/check.h"

#include <fmt/format.h>

#include "harness/agents/script_agent.h"
#include "harness/host/cancellation.h"
#include "recorder/model/names.h"
#include "recorder/system/errors.h"
#include "replay/replay.h"
#include "replay/report/divergence_report.h"

namespace reprise {
namespace {

constexpr size_t evidence_bytes = 1000;

std::string end_of_output(const Step& step) {
  const std::string output = step.result.out.kept + step.result.err.kept;
  return output.substr(output.size() - std::min(output.size(), evidence_bytes));
}

void judge(const CheckedEpisode& trial, const TraceReader& trace, TrialResult& result) {
  const Conclusion& end = result.conclusion;
  if (!end.reward) {
    result.problem = fmt::format("{}: {}", name_of(end.outcome), end.error);
    if (end.outcome == Outcome::verifier_error) {
      result.evidence = end_of_output(trace.step(trace.step_count() - 1));
    }
    return;
  }
  const bool should_pass = trial.kind == CheckedEpisode::Kind::oracle;
  if (end.outcome == Outcome::tampered && trial.kind != CheckedEpisode::Kind::wrong) {
    result.problem =
        "counts as tampering; verifier.trusts can list what the agent is meant to change";
    result.evidence = end.error;
  } else if ((end.outcome == Outcome::passed) != should_pass) {
    result.problem =
        fmt::format("should {}, but has the reward {}", should_pass ? "pass" : "fail", *end.reward);
    for (uint32_t index = 1; index < trace.step_count(); ++index) {
      result.evidence += end_of_output(trace.step(index));
    }
  } else if (const Step step = trace.step(1);
             trial.kind == CheckedEpisode::Kind::wrong && step.result.exit_code != 0) {
    result.problem = fmt::format("broke down with exit code {}, and so does not test the verifier",
                                 step.result.exit_code);
    result.evidence = end_of_output(step);
  }
}

}  // namespace

std::vector<CheckedEpisode> plan_trials(const std::filesystem::path& folder,
                                        const Scenario& scenario) {
  if (!scenario.solution || !scenario.task.verifier) {
    const char* missing = scenario.solution ? "tests/test.sh" : "solution/solve.sh";
    throw InputError((folder / missing).string() + ": is missing, and the check needs it");
  }
  std::vector<CheckedEpisode> trials{{CheckedEpisode::Kind::oracle, "oracle", {*scenario.solution}},
                                     {CheckedEpisode::Kind::noop, "noop", {}}};
  for (const auto& [name, action] : load_wrong_solutions(folder, *scenario.solution)) {
    trials.push_back({CheckedEpisode::Kind::wrong, "wrong/" + name, {action}});
  }
  return trials;
}

TrialResult run_trial(const CheckedEpisode& trial, EpisodeOptions options, const Caller& caller) {
  options.agent = trial.agent;
  const auto make_trial_agent = [&](const AgentRequest&) {
    return make_script_agent(trial.actions);
  };
  TrialResult result{.conclusion = record_with_options(options, make_trial_agent, caller)};
  if (result.conclusion.outcome == Outcome::interrupted) throw Interrupted();

  const TraceReader trace(options.output.path);
  judge(trial, trace, result);
  const auto divergence = replay_trace(Store(Store::default_root()), trace, caller).divergence;
  caller.progress("");
  result.exact = !divergence;
  if (divergence) {
    result.problem = "does not replay exactly";
    result.evidence = divergence_text(trace, *divergence);
  }
  return result;
}

}  // namespace reprise
