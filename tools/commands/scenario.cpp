// reprise scenario: starts a new scenario, and checks that scenarios' rewards can be trusted.

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "harness/host/cancellation.h"
#include "recorder/model/names.h"
#include "recorder/system/errors.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"
#include "replay/report/json_null.h"
#include "tools/scenario/check.h"
#include "tools/scenario/template.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

struct NewOptions {
  fs::path folder;
  bool force = false;
  bool json = false;
};

struct CheckOptions {
  std::vector<fs::path> folders;
  std::optional<fs::path> output;
  EpisodeOptions episode;
  bool json = false;
};

struct Plan {
  fs::path folder;
  fs::path traces;
  std::vector<Finding> notices;
  std::vector<CheckedEpisode> trials;

  fs::path trace_of(const CheckedEpisode& trial) const {
    return traces / fs::path(trial.agent).replace_extension(".trace");
  }
};

ExitStatus make_new(const NewOptions& options) {
  const std::vector<fs::path> files = write_template(options.folder, options.force);
  if (options.json) {
    print_json({{"scenario", options.folder}, {"files", files}});
  } else {
    for (const fs::path& file : files) print_line(file.string());
    print_line("Edit these, and then run: reprise scenario check " + options.folder.string());
  }
  return ExitStatus::done;
}

// All bad input is found here, before any machine starts.
std::vector<Plan> make_plans(const CheckOptions& options, const fs::path& traces) {
  const Environment granted = granted_variables(options.episode.granted_variables);
  std::vector<Plan> plans;
  std::multiset<std::string> names;
  for (const fs::path& folder : options.folders) {
    const Scenario scenario = load_scenario(folder, granted);
    std::string name = fs::canonical(folder).filename();
    if (const size_t uses = names.count(*names.insert(name)); uses > 1) {
      name += fmt::format(".{}", uses);
    }
    plans.push_back({folder, traces / name, scenario.notices, plan_trials(folder, scenario)});
  }
  for (const Plan& plan : plans) {
    for (const CheckedEpisode& trial : plan.trials) {
      const TraceDestination trace{plan.trace_of(trial), options.episode.output.force};
      std::error_code error;
      fs::create_directories(trace.folder(), error);
      if (error) throw InputError(trace.folder().string() + ": " + error.message());
      trace.check();
    }
  }
  return plans;
}

// Each episode of a scenario gives the same notices.
Caller notify_once_each() {
  Caller caller = caller_at_terminal();
  caller.note = [note = caller.note,
                 said = std::set<std::string>()](std::string_view text) mutable {
    if (said.emplace(text).second) note(text);
  };
  return caller;
}

void print_trial(const CheckedEpisode& trial, const TrialResult& result) {
  const bool ok = result.problem.empty();
  const std::string fine = fmt::format("{}, replays exactly", name_of(result.conclusion.outcome));
  print_line(
      fmt::format("  {:3}  {:34}  {}", ok ? "ok" : "BAD", trial.agent, ok ? fine : result.problem));
  if (!result.evidence.empty()) print_line(result.evidence);
}

Json trial_json(const CheckedEpisode& trial, const TrialResult& result) {
  const Conclusion& end = result.conclusion;
  return {{"agent", trial.agent},
          {"outcome", name_of(end.outcome)},
          {"reward", or_null(end.reward)},
          {"exact", result.exact},
          {"problem", or_null(result.problem)},
          {"evidence", or_null(result.evidence)}};
}

Json check_one(const Plan& plan, const CheckOptions& options) {
  const Caller caller = notify_once_each();
  if (!options.json) print_line(plan.folder.string());
  Json report = {{"scenario", plan.folder}, {"ok", true}, {"notices", Json::array()}};
  for (const Finding& notice : plan.notices) {
    report["notices"].push_back({{"rule", notice.rule}, {"message", notice.message}});
  }

  EpisodeOptions episode = options.episode;
  episode.scenario = plan.folder;
  for (const CheckedEpisode& trial : plan.trials) {
    episode.output.path = plan.trace_of(trial);
    const TrialResult result = run_trial(trial, episode, caller);
    if (!options.json) print_trial(trial, result);
    if (!result.problem.empty()) report["ok"] = false;
    Json& entry = report["trials"].emplace_back(trial_json(trial, result));
    entry["trace"] = options.output ? Json(episode.output.path) : Json();
  }
  if (plan.trials.back().kind != CheckedEpisode::Kind::wrong) {
    caller.note((plan.folder / "wrong").string() + ": no wrong solution tests the verifier");
  }
  return report;
}

ExitStatus check(const CheckOptions& options) {
  catch_interrupts();
  const Scratch scratch = Store(Store::default_root()).scratch();
  Json reports = Json::array();
  size_t sound = 0;
  for (const Plan& plan : make_plans(options, options.output.value_or(scratch.path())))
    if (reports.emplace_back(check_one(plan, options))["ok"] == true) ++sound;

  const bool ok = sound == reports.size();
  if (options.json) {
    print_json({{"ok", ok}, {"scenarios", reports}});
  } else {
    print_line(fmt::format("{} of {} passed the check", sound, reports.size()));
  }
  return ok ? ExitStatus::done : ExitStatus::no;
}

void declare_new(Command command) {
  NewOptions& options = command.runs(make_new);
  command.required("folder", "DIR", options.folder, "Where to put it");
  command.flag("--force", options.force, "Replace files that exist");
  command.flag("--json", options.json, "Print JSON");
}

void declare_check(Command command) {
  CheckOptions& options = command.runs(check);
  EpisodeOptions& episode = options.episode;
  command.required("folders", "DIR", options.folders, "The scenarios");
  command.option("-o,--output", "DIR", options.output, "Keep the traces in this folder");
  command.flag("--force", episode.output.force, "Replace traces that exist there");
  command.option("--env", "NAME", episode.granted_variables, "As for run");
  command.option("--timeout-multiplier", "X", episode.timeout_multiplier, "As for run");
  command.option("--reward", "NAME", episode.reward, "As for run");
  command.option("--allow-host", "HOST[:PORT]", episode.host.network.allowed_hosts, "As for run");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace

void declare_scenario(Command& reprise) {
  Command scenario = reprise.subcommand("scenario", "Start a new scenario, or check some");
  declare_new(scenario.subcommand("new", "Write a small working scenario to edit"));
  declare_check(scenario.subcommand(
      "check", "Show that the oracle passes, noop and wrong solutions fail, and all replay"));
}

}  // namespace reprise
