#include "replay/report/batch_report.h"

#include <fmt/format.h>

#include "recorder/codec/date.h"
#include "recorder/model/names.h"
#include "recorder/output/json_text.h"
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

Json batch_json(const BatchReport& report, const BatchPlan& plan, const BatchFolder& folder) {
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
  return {{"folder", folder.path().string()},
          {"date", format_date(plan.spec.date)},
          {"episodes", report.episodes.planned},
          {"finished", report.episodes.finished},
          {"recorded", report.work.recorded},
          {"harness_errors", report.work.attempts.harness_errors},
          {"given_up", report.work.attempts.given_up},
          {"most_at_once", report.work.attempts.most_at_once},
          {"slurm_job", or_null(report.slurm_job)},
          {"agents", agents},
          {"problems", problems},
          {"reruns", report.reruns ? reruns_json(*report.reruns, report.rerun_errors) : Json()}};
}

std::string batch_text(const BatchReport& report, const BatchFolder& folder) {
  TextRows rows{{"agent", "finished"}};
  for (const Outcome outcome : finished_outcomes) rows.front().emplace_back(name_of(outcome));
  for (const AgentSummary& agent : report.agents) {
    rows.push_back(
        {agent.agent, fmt::format("{}/{}", agent.episodes.finished, agent.episodes.planned)});
    for (const Outcome outcome : finished_outcomes) {
      rows.back().push_back(std::to_string(count_of(outcome, agent)));
    }
  }
  std::string text = table_text(rows);
  text += text_line(fmt::format("{}: {} of {} finished, {} recorded now; harness errors: {}",
                                folder.path().string(), report.episodes.finished,
                                report.episodes.planned, report.work.recorded,
                                report.work.attempts.harness_errors));
  for (const BatchProblem& problem : report.work.problems) {
    text += text_line("missing: " + describe(problem));
  }
  if (report.reruns) text += reruns_text(*report.reruns, report.rerun_errors);
  if (report.slurm_job)
    text += text_line(fmt::format("submitted as Slurm job {}", *report.slurm_job));
  return text;
}

}  // namespace reprise
