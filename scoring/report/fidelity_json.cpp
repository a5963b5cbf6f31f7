#include "recorder/model/names.h"
#include "recorder/output/json_text.h"
#include "scoring/report/fidelity_report.h"
#include "scoring/report/statistic_json.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

void put_correlation(Json& object, const Correlation& correlation) {
  object["unit"] = correlation.unit;
  object["n"] = correlation.n;
  put(object, "pearson", correlation.pearson);
  put(object, "mmrv", correlation.mmrv);
  put(object, "fisher_interval", correlation.fisher_interval);
}

Json task_correlation_json(const TaskCorrelation& task) {
  Json json{{"task", task.task}};
  put_correlation(json, task.over_agents);
  return json;
}

Json overall_json(const OverallCorrelation& correlation) {
  Json json;
  put_correlation(json, correlation);
  put(json, "bootstrap_interval", correlation.bootstrap_interval);
  return json;
}

Json outcomes_json(const OutcomeTable& outcomes) {
  Json json{{"both_pass", outcomes.both_pass},
            {"sandbox_only", outcomes.sandbox_only},
            {"real_only", outcomes.real_only},
            {"both_fail", outcomes.both_fail}};
  put(json, "agreement", outcomes.agreement());
  put(json, "agreement_interval", outcomes.agreement_interval());
  put(json, "kappa", outcomes.kappa());
  put(json, "mcc", outcomes.mcc());
  put(json, "mcnemar_p", outcomes.mcnemar_p());
  return json;
}

Json statistics_json(const Fidelity& fidelity) {
  Json powered{{"sandbox_runs", fidelity.sandbox_only}};
  put(powered, "lambda", fidelity.powered.lambda);
  put(powered, "real_mean", fidelity.powered.real_mean);

  Json overall = overall_json(fidelity.over_agents);
  overall["over_tasks"] = overall_json(fidelity.over_tasks);
  overall["over_pairs"] = overall_json(fidelity.over_pairs);
  overall["outcomes"] = outcomes_json(fidelity.outcomes);
  overall["ppi"] = powered;
  return {{"tasks", json_array(fidelity.tasks, task_correlation_json)}, {"overall", overall}};
}

Json same_actions_json(const SameActions& same) {
  return {{"pairs", same.pairs},
          {"outcomes", outcomes_json(same.outcomes)},
          {"steps", same.steps.steps},
          {"agreeing_steps", Json{{"exit_status", same.steps.exit_status},
                                  {"output", same.steps.output},
                                  {"file_changes", same.steps.file_changes},
                                  {"all", same.steps.all}}}};
}

Json trial_json(const Sample& sample) {
  return {{"task", sample.task}, {"agent", sample.agent}, {"seed", sample.seed}};
}

Json episode_json(const Sample& sample) {
  return {{"trace", sample.trace.string()},
          {"backend", sample.backend},
          {"outcome", name_of(sample.outcome)},
          {"reward", or_null(sample.reward)}};
}

Json pair_json(const EpisodePair& pair) {
  Json json = trial_json(pair.real);
  json["sandbox"] = episode_json(pair.sandbox);
  json["real"] = episode_json(pair.real);
  json["same_actions"] = pair.steps.has_value();
  json["parts_at"] = nullptr;
  if (pair.steps && pair.steps->first_parting) {
    const Parting& parting = *pair.steps->first_parting;
    json["parts_at"] = {{"step", parting.step}, {"action", parting.action}, {"what", parting.what}};
  }
  return json;
}

Json unpaired_json(const Unpaired& unpaired) {
  Json json = trial_json(unpaired.sample);
  json["trace"] = unpaired.sample.trace.string();
  json["reason"] = unpaired.reason;
  return json;
}

Json comparison_json(const Comparison& comparison) {
  Json json = statistics_json(comparison.fidelity);
  json["same_actions"] = same_actions_json(comparison.same_actions);
  json["pairs"] = json_array(comparison.pairs, pair_json);
  json["unpaired"] = json_array(comparison.unpaired, unpaired_json);
  return json;
}

}  // namespace

Json fidelity_json(const TraceFidelity& result) {
  Json json = comparison_json(result.comparison);
  json["ceiling"] = result.ceiling ? comparison_json(*result.ceiling) : Json();
  put_caveats(json, result.caveats);
  return json;
}

Json fidelity_json(const TableFidelity& result) {
  Json json = statistics_json(result.fidelity);
  json["unpaired"] = json_array(result.unpaired, [](const UnpairedRow& row) {
    return Json{
        {"task", row.task}, {"agent", row.agent}, {"line", row.line}, {"reason", row.reason}};
  });
  return json;
}

}  // namespace reprise
