#include <fmt/format.h>
#include <fmt/ranges.h>

#include "recorder/model/names.h"
#include "scoring/report/fidelity_report.h"
#include "scoring/report/statistic_text.h"

namespace reprise {
namespace {

constexpr size_t parting_action_bytes = 50;

// Rows of a label and its value.
class Summary {
 public:
  Summary(const std::string& heading, StatisticText& text) : rows_{{"", heading}}, text_(text) {}

  void add(const std::string& label, const std::string& value) { rows_.push_back({label, value}); }

  void add_correlations(const Fidelity& fidelity) {
    for (const OverallCorrelation* found :
         {&fidelity.over_agents, &fidelity.over_tasks, &fidelity.over_pairs}) {
      add(fmt::format("r over {}s", found->unit),
          fmt::format("{} (n = {})", text_.number(found->pearson), found->n));
      add("  95%, Fisher's z", text_.number(found->fisher_interval));
      add("  95%, bootstrap over tasks", text_.number(found->bootstrap_interval));
    }
    add("MMRV over agents", text_.number(fidelity.over_agents.mmrv));
  }

  void add_outcomes(const OutcomeTable& outcomes) {
    add("outcomes agree", text_.percent(outcomes.agreement()));
    add("  95%, Wilson", text_.percent(outcomes.agreement_interval()));
    add("  both pass, both fail", fmt::format("{}, {}", outcomes.both_pass, outcomes.both_fail));
    add("  only sandbox, only real passes",
        fmt::format("{}, {}", outcomes.sandbox_only, outcomes.real_only));
    add("  kappa", text_.number(outcomes.kappa()));
    add("  MCC", text_.number(outcomes.mcc()));
    add("  McNemar's p", text_.number(outcomes.mcnemar_p()));
  }

  void add_powered(const Fidelity& fidelity) {
    add("real mean by PPI++", text_.number(fidelity.powered.real_mean.value));
    add("  95%", text_.number(fidelity.powered.real_mean.interval));
  }

  void add_comparison(const Comparison& comparison) {
    const SameActions& same = comparison.same_actions;
    add("pairs", std::to_string(comparison.pairs.size()));
    add("unpaired episodes", std::to_string(comparison.unpaired.size()));
    add_correlations(comparison.fidelity);
    add_outcomes(comparison.fidelity.outcomes);
    add_powered(comparison.fidelity);
    add("pairs with the same actions", std::to_string(same.pairs));
    add("  outcomes agree", text_.percent(same.outcomes.agreement()));
    add_steps("  steps agree", same.steps.all, same.steps.steps);
    add_steps("    in exit status", same.steps.exit_status, same.steps.steps);
    add_steps("    in output", same.steps.output, same.steps.steps);
    add_steps("    in file changes", same.steps.file_changes, same.steps.steps);
  }

  // `other` must have the same labels.
  void add_beside(const Summary& other) {
    for (size_t i = 0; i < rows_.size(); ++i) rows_[i].push_back(other.rows_.at(i).back());
  }

  std::string table() const { return table_text(rows_); }

 private:
  void add_steps(const std::string& label, uint64_t agreeing, uint64_t steps) {
    const Statistic<double> share =
        steps > 0 ? Statistic(ratio(agreeing, steps)) : Undefined{"no step was compared"};
    add(label, fmt::format("{} ({}/{})", text_.percent(share), agreeing, steps));
  }

  TextRows rows_;
  StatisticText& text_;
};

// A task with one agent has nothing to correlate.
TextRows task_rows(const Fidelity& fidelity, StatisticText& text) {
  TextRows rows{{"task", "agents", "r over agents", "95%, Fisher's z", "MMRV"}};
  for (const auto& [task, found] : fidelity.tasks) {
    if (found.n < 2) continue;
    rows.push_back({task, std::to_string(found.n), text.number(found.pearson),
                    text.number(found.fisher_interval), text.number(found.mmrv)});
  }
  return rows;
}

std::string outcome_text(const Sample& sample) {
  return sample.reward ? fmt::format("{} ({:g})", name_of(sample.outcome), *sample.reward)
                       : std::string(name_of(sample.outcome));
}

std::string parting_text(const EpisodePair& pair) {
  if (!pair.steps) return "(other actions)";
  if (!pair.steps->first_parting) return "the verdict";
  const Parting& parting = *pair.steps->first_parting;
  return fmt::format("step {}, in {}: {}", parting.step, fmt::join(parting.what, ", "),
                     parting.action.substr(0, parting_action_bytes));
}

std::string exceptions_text(const Comparison& comparison, const std::string& first_side) {
  TextRows differing{{"task", "agent", "seed", first_side, "real", "parts at"}};
  for (const EpisodePair& pair : comparison.pairs) {
    if (!pair.differs()) continue;
    differing.push_back({pair.real.task, pair.real.agent, std::to_string(pair.real.seed),
                         outcome_text(pair.sandbox), outcome_text(pair.real), parting_text(pair)});
  }

  TextRows unpaired{{fmt::format("unpaired ({} and real)", first_side), "because"}};
  for (const auto& [sample, reason] : comparison.unpaired) {
    unpaired.push_back({sample.trace.string(), reason});
  }
  return section_text(differing) + section_text(unpaired);
}

}  // namespace

std::string fidelity_text(const TraceFidelity& result) {
  if (result.comparison.pairs.empty()) return exceptions_text(result.comparison, "sandbox");
  StatisticText text;
  Summary summary("sandbox and real", text);
  summary.add_comparison(result.comparison);
  if (result.ceiling) {
    Summary ceiling("repeat and real", text);
    ceiling.add_comparison(*result.ceiling);
    summary.add_beside(ceiling);
  }
  std::string report = summary.table();
  report += section_text(task_rows(result.comparison.fidelity, text));
  report += exceptions_text(result.comparison, "sandbox");
  if (result.ceiling) report += exceptions_text(*result.ceiling, "repeat");
  return report + text.reasons();
}

std::string fidelity_text(const TableFidelity& result) {
  const Fidelity& fidelity = result.fidelity;
  StatisticText text;
  Summary summary("sandbox and real", text);
  summary.add_correlations(fidelity);
  if (fidelity.outcomes.pairs() > 0) summary.add_outcomes(fidelity.outcomes);
  if (fidelity.sandbox_only > 0) summary.add_powered(fidelity);
  std::string report = summary.table();
  report += section_text(task_rows(fidelity, text));

  TextRows unpaired{{"unpaired line", "task", "agent", "because"}};
  for (const UnpairedRow& row : result.unpaired) {
    unpaired.push_back({std::to_string(row.line), row.task, row.agent, row.reason});
  }
  report += section_text(unpaired);
  return report + text.reasons();
}

}  // namespace reprise
