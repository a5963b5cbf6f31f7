#include "replay/report/batch_report.h"

#include <fmt/format.h>

#include "recorder/model/names.h"
#include "tools/cli/terminal.h"
#include "replay/report/json_null.h"
#include "replay/report/rerun_report.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array finished_outcomes{Outcome::passed,         Outcome::failed,
                                       Outcome::unscored,       Outcome::stopped,
                                       Outcome::verifier_error, Outcome::tampered};

uint64_t count_of(Outcome outcome, const AgentSummary& agent) {
  return agent.outcomes.contains(outcome) ? agent.outcomes.at(outcome) : 0;
}

std::string_view kind_name(BatchProblem::Kind kind) {
  if (kind == BatchProblem::Kind::unreadable) return "unreadable";
  return kind == BatchProblem::Kind::bad_input ? "bad_input" : "harness_error";
}

}  // namespace

void print_batch_json(const BatchReport& report, const BatchPlan& plan, const BatchFolder& folder) {
  Json agents = Json::array();
  for (const AgentSummary& agent : report.agents) {
    Json outcomes;
    for (const Outcome outcome : finished_outcomes) {
      outcomes[std::string(name_of(outcome))] = count_of(outcome, agent);
    }
    agents.push_back({{"agent", agent.agent},
                      {"episodes", agent.episodes.planned},
                      {"finished", agent.episodes.finished},
                      {"outcomes", outcomes}});
  }
  Json problems = Json::array();
  for (const BatchProblem& problem : report.work.problems) {
    problems.push_back({{"kind", kind_name(problem.kind)},
                        {"scenario", problem.scenario},
                        {"agent", or_null(problem.agent)},
                        {"trial", or_null(problem.trial)},
                        {"message", problem.message}});
  }
  print_json(
      {{"folder", folder.path().string()},
       {"date", plan.options.at("--date").front()},
       {"episodes", report.episodes.planned},
       {"finished", report.episodes.finished},
       {"recorded", report.work.recorded},
       {"harness_errors", report.work.harness_errors},
       {"given_up", report.work.given_up},
       {"most_at_once", report.work.most_at_once},
       {"slurm_job", or_null(report.slurm_job)},
       {"agents", agents},
       {"problems", problems},
       {"reruns", report.reruns ? reruns_json(*report.reruns, report.rerun_errors) : Json()}});
}

void print_batch(const BatchReport& report, const BatchFolder& folder) {
  std::vector<std::vector<std::string>> rows{{"agent", "finished"}};
  for (const Outcome outcome : finished_outcomes) rows.front().emplace_back(name_of(outcome));
  for (const AgentSummary& agent : report.agents) {
    rows.push_back(
        {agent.agent, fmt::format("{}/{}", agent.episodes.finished, agent.episodes.planned)});
    for (const Outcome outcome : finished_outcomes) {
      rows.back().push_back(std::to_string(count_of(outcome, agent)));
    }
  }
  print_table(rows);
  print_line(fmt::format("{}: {} of {} finished, {} recorded now; harness errors: {}",
                         folder.path().string(), report.episodes.finished, report.episodes.planned,
                         report.work.recorded, report.work.harness_errors));
  for (const BatchProblem& problem : report.work.problems) {
    print_line("missing: " + describe(problem));
  }
  if (report.reruns) print_reruns(*report.reruns, report.rerun_errors);
  if (report.slurm_job) print_line(fmt::format("submitted as Slurm job {}", *report.slurm_job));
}

}  // namespace reprise
