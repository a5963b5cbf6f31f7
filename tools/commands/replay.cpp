// reprise replay: executes traces again and compares every step.

#include "replay/replay.h"

#include <fmt/format.h>

#include "harness/batch/in_order.h"
#include "recorder/output/junit.h"
#include "recorder/system/errors.h"
#include "replay/report/divergence_report.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/limit_options.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

struct ReplayOptions {
  std::vector<fs::path> traces;
  std::optional<fs::path> output;
  GivenSettings settings;
  std::optional<fs::path> junit;
  LimitOptions limits;
  bool force = false;
  bool json = false;
};

WorkData replay_one(const WorkData& order, const Caller& caller) {
  const Settings settings(order.at("settings").get<GivenSettings>());
  std::optional<ReplayCopy> copy;
  if (order.contains("output")) {
    copy = {{order.at("output").get<std::string>(), order.at("force")},
            settings.applied_to({.max_data_bytes = full_data_bytes}).max_data_bytes,
            settings.host.signing_key};
  }
  const TraceReader trace(order.at("trace").get<std::string>());
  const auto [steps, found] =
      replay_trace(Store(Store::default_root()), trace, caller, copy, settings.host.checkpoints);
  WorkData result{{"exact", !found}, {"steps", steps}};
  if (!found) {
    result["text"] = fmt::format("exact, {} steps{}", steps,
                                 trace.sealed() ? "" : " (the trace was interrupted there)");
    return result;
  }
  result["text"] = divergence_text(trace, *found);
  result["divergence"] = {{"step", found->step},
                          {"what", found->what},
                          {"where", found->where},
                          {"recorded", found->recorded},
                          {"replayed", found->replayed}};
  return result;
}

std::vector<WorkItem> plan_replays(const ReplayOptions& options) {
  const std::vector<fs::path> traces = expand_trace_paths(options.traces);
  WorkData order{{"settings", options.settings}};
  if (options.output) {
    if (traces.size() != 1) throw InputError("-o takes one trace to replay");
    check_other_trace(traces[0], options.output);
    [[maybe_unused]] const Settings checked(options.settings);
    TraceDestination{*options.output, options.force}.check();
    order.update({{"output", *options.output}, {"force", options.force}});
  }
  for (const std::string name : {"--io", "--sign"}) {
    if (options.output || !options.settings.contains(name)) continue;
    throw InputError(name + " needs -o, the trace to write");
  }
  std::vector<WorkItem> items;
  for (const fs::path& trace : traces) {
    order["trace"] = trace;
    items.push_back({trace, order});
  }
  return items;
}

ExitStatus replay(const ReplayOptions& options) {
  const std::vector<WorkItem> items = plan_replays(options);
  if (options.junit) check_report_path(*options.junit);

  ExitStatus status = ExitStatus::done;
  Json entries = Json::array();
  std::vector<TestCase> tests;
  const auto take = [&](size_t item, const WorkReply& reply) {
    TestCase& test = tests.emplace_back(TestCase{items[item].name, reply.wall});
    Json& entry = entries.emplace_back(Json{{"trace", test.name},
                                            {"exact", false},
                                            {"steps", 0},
                                            {"divergence", nullptr},
                                            {"error", nullptr}});
    if (reply.failure) {
      print_error(reply.failure->naming(test.name));
      entry["error"] = test.error = reply.failure->message;
      status = std::max(status, reply.failure->status);
      return;
    }
    const std::string text = reply.result.at("text");
    entry.update(reply.result);
    entry.erase("text");
    if (entry["exact"] == false) {
      test.failure = text;
      status = std::max(status, ExitStatus::no);
    }
    if (!options.json) print_line(fmt::format("{}: {}", test.name, text));
  };
  work_in_order(replay_work, items, limits_from(options.limits), caller_at_terminal(), take);
  if (options.junit) write_junit(*options.junit, "reprise replay", tests);
  if (options.json) print_json({{"traces", entries}});
  return status;
}

}  // namespace

const Work replay_work{"replay", replay_one};

void declare_replay(Command& reprise) {
  Command command = reprise.subcommand("replay", "Execute traces again and compare every step");
  ReplayOptions& options = command.runs(replay);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.option("-o,--output", "TRACE", options.output, "Also record the replay, to this trace");
  command.flag("--force", options.force, "Replace that trace if it exists");
  declare_settings(command, options.settings,
                   {{"--io", "How much of each read and write that trace keeps (full)"},
                    {"--sign"},
                    {"--checkpoints"}});
  declare_jobs_option(command, options.limits);
  command.option("--junit", "FILE", options.junit, "Write the results as JUnit XML");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
