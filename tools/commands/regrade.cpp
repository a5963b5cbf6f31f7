// reprise regrade: runs the recorded or a corrected verifier on traces, without their agents.

#include "replay/regrade/regrade.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/batch/in_order.h"
#include "harness/batch/suite.h"
#include "recorder/system/errors.h"
#include "replay/report/regrade_report.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/limit_options.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

struct RegradeOptions {
  std::vector<fs::path> traces;
  std::optional<fs::path> scenario;
  std::optional<fs::path> logs;
  GivenSettings settings;
  LimitOptions limits;
  bool every_step = false;
  bool json = false;
};

// A trace gets the scenario that has its scenario's name. The result is null if there is none.
WorkData regrade_one(const WorkData& order, const Caller& caller) {
  const Settings settings(order.at("settings").get<GivenSettings>());
  const TraceReader trace(order.at("trace").get<std::string>());
  RegradeRequest request{.spec = settings.applied_to(trace.header().spec),
                         .every_step = order.at("every_step"),
                         .logs = order.at("logs").get<std::string>(),
                         .host = settings.host};
  if (order.contains("scenarios")) {
    const WorkData& scenarios = order.at("scenarios");
    const auto found =
        order.at("by_name") == true ? scenarios.find(trace.header().task.name) : scenarios.begin();
    if (found == scenarios.end()) return nullptr;
    request.corrected = load_scenario(found->get<std::string>(), settings.granted).task;
  }
  const std::vector<Grade> grades =
      regrade_trace(Store(Store::default_root()), trace, request, caller);
  return {{"changed", grade_changed(trace, grades.back())},
          {"json", grades_json(trace, grades)},
          {"text", grades_text(trace, grades)}};
}

// What the orders of all traces share.
WorkData common_order(const RegradeOptions& options, size_t trace_count, const Caller& caller) {
  const Settings settings(options.settings);
  WorkData order{{"settings", options.settings}, {"every_step", options.every_step}};
  if (!options.scenario) return order;
  for (const SuiteEntry& entry : find_scenarios(*options.scenario, {}, settings.granted, caller)) {
    if (!entry.error.empty()) throw InputError(entry.error);
    order["scenarios"][entry.name] = entry.folder;
  }
  // A lone trace gets a lone scenario whatever its name, since a corrected copy often lies in a
  // folder of another.
  order["by_name"] = trace_count > 1 || order["scenarios"].size() > 1;
  return order;
}

// Taken at once, so that two commands never share it.
fs::path make_log_folder(const std::optional<fs::path>& asked) {
  if (!asked) {
    for (int number = 1;; ++number) {
      fs::path folder = fmt::format("regrade-{}", number);
      if (!fs::exists(fs::symlink_status(folder)) && fs::create_directory(folder)) return folder;
    }
  }
  std::error_code error;
  fs::create_directories(*asked, error);
  if (error) throw InputError(fmt::format("cannot make {}: {}", asked->string(), error.message()));
  if (!fs::is_empty(*asked)) throw InputError(asked->string() + " is not empty");
  return *asked;
}

ExitStatus regrade(const RegradeOptions& options) {
  const Caller caller = caller_at_terminal();
  const std::vector<fs::path> traces = expand_trace_paths(options.traces);
  WorkData order = common_order(options, traces.size(), caller);
  const PoolLimits limits = limits_from(options.limits);
  const fs::path common = common_folder(traces);
  const fs::path logs = make_log_folder(options.logs);
  std::vector<WorkItem> items;
  for (const fs::path& trace : traces) {
    order["trace"] = trace;
    order["logs"] = traces.size() == 1 ? logs : logs / (fs::relative(trace, common) += ".logs");
    items.push_back({trace, order});
  }

  ExitStatus status = ExitStatus::done;
  Json results = Json::array();
  size_t graded = 0;
  size_t changed = 0;
  size_t passed_over = 0;
  work_in_order(regrade_work, items, limits, caller, [&](size_t item, const WorkReply& reply) {
    if (reply.failure) {
      print_error(reply.failure->naming(traces[item]));
      status = std::max(status, reply.failure->status);
      results.push_back({{"trace", items[item].name},
                         {"outcome", nullptr},
                         {"reward", nullptr},
                         {"error", reply.failure->message}});
    } else if (reply.result.is_null()) {
      ++passed_over;
    } else {
      ++graded;
      if (reply.result.at("changed") == true) ++changed;
      results.push_back(reply.result.at("json"));
      if (!options.json) print_text(reply.result.at("text").get<std::string>());
    }
  });

  if (graded == 0 && fs::is_empty(logs) && !options.logs) fs::remove(logs);
  if (options.scenario && passed_over == traces.size()) {
    throw InputError(fmt::format(
        "no trace is of a scenario in {}; they are matched by name, which task.name sets",
        options.scenario->string()));
  }
  if (passed_over > 0) caller.note(fmt::format("left out {} of other scenarios", passed_over));
  if (options.json) {
    print_json({{"traces", results}});
  } else if (graded > 0) {
    print_line(fmt::format("{} of {} changed; the verifier's logs are in {}", changed, graded,
                           logs.string()));
  }
  return status;
}

}  // namespace

const Work regrade_work{"regrade", regrade_one};

void declare_regrade(Command& reprise) {
  Command command = reprise.subcommand("regrade", "Run a verifier again, without the agent");
  RegradeOptions& options = command.runs(regrade);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.option("--scenario", "FOLDER", options.scenario,
                 "Take the verifier from this scenario, or from the scenarios under it");
  command.flag("--every-step", options.every_step,
               "Grade the state after each step, and show where the verifier's output changes");
  command.option("-o,--output", "FOLDER", options.logs,
                 "A new or empty folder for the verifier's logs (regrade-1, or the next number)");
  declare_settings(command, options.settings,
                   {{"--reward", "Which of several named rewards counts (as recorded)"},
                    {"--timeout-multiplier", "Stretches the verifier's timeout (as recorded)"},
                    {"--env"}});
  declare_network_settings(command, options.settings);
  declare_jobs_option(command, options.limits);
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
