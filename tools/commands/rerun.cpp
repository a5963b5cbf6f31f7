// reprise rerun: runs recorded episodes live once more, and says what has changed.

#include <nlohmann/json.hpp>

#include "harness/host/cancellation.h"
#include "recorder/system/errors.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/limit_options.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"
#include "replay/report/rerun_report.h"
#include "tools/rerun/folder.h"
#include "tools/rerun/selection.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct Options {
  fs::path input;
  std::optional<fs::path> output;
  std::optional<fs::path> scenario;
  std::optional<fs::path> junit;
  RerunOptions rerun;
  LimitOptions limits;
  bool check = false;
  bool force = false;
  bool json = false;
};

struct Context {
  explicit Context(const Options& options)
      : settings(settings_from(options.rerun)),
        granted(granted_variables(options.rerun.granted_variables)) {
    if (options.scenario) suite = find_scenarios(*options.scenario, {}, granted, caller);
  }

  const Caller caller = caller_at_terminal();
  const RerunSettings settings;
  const Environment granted;
  const Store store{Store::default_root()};
  const Scratch scratch = store.scratch();  // for reruns that are not to be kept
  std::vector<SuiteEntry> suite;
};

RerunItem rerun_one(const Options& options, const Context& context) {
  const auto began = std::chrono::steady_clock::now();
  const TraceReader recorded(options.input);
  check_other_trace(options.input, options.output);
  std::optional<Scenario> scenario;
  if (options.scenario) {
    const SuiteEntry& entry = scenario_for(recorded.header().task.name, context.suite);
    scenario = load_scenario(entry.folder, context.granted);
  }
  const TraceDestination destination{
      options.output.value_or(context.scratch.path() / "rerun.trace"), options.force};
  const Conclusion conclusion = rerun_episode(context.store, recorded, context.settings, scenario,
                                              destination, context.caller);

  const TraceReader rerun(destination.path);
  RerunItem item{.trace = options.input, .rerun = options.output};
  if (conclusion.outcome == Outcome::harness_error) {
    item.failure = Failure{ExitStatus::host_failed, conclusion.error};
  } else if (conclusion.outcome != Outcome::interrupted) {
    item.finished = true;
    item.regressions = find_regressions(recorded, rerun, context.settings.agent.has_value());
    item.parting = find_parting(recorded, rerun);
  }
  item.wall = std::chrono::steady_clock::now() - began;
  options.json ? print_rerun_json(item, rerun) : print_rerun(item, rerun);
  if (item.failure) print_error(item.failure->message);
  return item;
}

std::vector<RerunItem> rerun_all(const Options& options, const Context& context) {
  const BatchLimits limits = limits_from(options.limits);
  std::vector<RerunItem> items = select_traces(options.input, context.suite, options.rerun.agent);
  const RerunFolders folders{.input = options.input,
                             .output = options.output.value_or(context.scratch.path()),
                             .keep = options.output.has_value(),
                             .force = options.force};
  const uint64_t errors = rerun_folder(items, folders, options.rerun, limits, context.caller);
  options.json ? print_json(reruns_json(items, errors)) : print_reruns(items, errors);
  return items;
}

ExitStatus rerun(const Options& options) {
  if (!options.output && !options.check && !options.junit) {
    throw InputError("rerun needs -o for its result, or --check or --junit to only compare");
  }
  if (options.junit) check_report_path(*options.junit);
  catch_interrupts();
  const Context context(options);
  std::error_code missing;
  const std::vector<RerunItem> items = fs::is_directory(options.input, missing)
                                           ? rerun_all(options, context)
                                           : std::vector{rerun_one(options, context)};
  if (options.junit) write_reruns_junit(*options.junit, items);

  ExitStatus status = ExitStatus::done;
  for (const RerunItem& item : items) {
    if (item.failure) status = std::max(status, item.failure->status);
    if (options.check && !item.regressions.empty()) status = std::max(status, ExitStatus::no);
  }
  return status;
}

}  // namespace

void declare_rerun(Command& reprise) {
  Command command = reprise.subcommand("rerun", "Take recorded actions again, live");
  Options& options = command.runs(rerun);
  command.required("input", "TRACE|DIR", options.input, "A trace, or a folder of traces");
  command.option("-o,--output", "TRACE|DIR", options.output, "Where the new traces go");
  command.flag("--force", options.force, "Replace traces that are there");
  command.option("--scenario", "FOLDER", options.scenario,
                 "Take the task from this scenario, or from those under it");
  declare_rerun_options(command, options.rerun);
  declare_limit_options(command, options.limits);
  command.flag("--check", options.check,
               "Exit with 1 if a model's request, the outcome or the reward has changed");
  command.option("--junit", "FILE", options.junit, "Write the comparisons as JUnit XML");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
