// reprise regrade: runs the recorded or a corrected verifier on traces, without their agents.

#include "replay/regrade/regrade.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/batch/suite.h"
#include "recorder/system/errors.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/failure.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"
#include "replay/report/regrade_report.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

struct RegradeOptions {
  std::vector<fs::path> traces;
  std::optional<fs::path> scenario;
  std::optional<fs::path> logs;
  std::vector<std::string> granted_variables;
  std::optional<std::string> reward;
  std::optional<double> timeout_multiplier;
  NetworkOptions network;
  bool every_step = false;
  bool json = false;
};

// The scenarios of --scenario. A trace gets the one that has its scenario's name; a lone trace gets
// a lone scenario whatever its name, since a corrected copy often lies in a folder of another.
class Corrections {
 public:
  Corrections(const RegradeOptions& options, bool lone_trace, const Caller& caller)
      : granted_(granted_variables(options.granted_variables)),
        entries_(find_scenarios(*options.scenario, {}, granted_, caller)),
        by_name_(!lone_trace || entries_.size() > 1) {
    for (const SuiteEntry& entry : entries_) {
      if (!entry.error.empty()) throw InputError(entry.error);
    }
  }

  std::optional<Task> task_for(const TraceReader& trace) const {
    for (const SuiteEntry& entry : entries_) {
      if (by_name_ && entry.name != trace.header().task.name) continue;
      return load_scenario(entry.folder, granted_).task;
    }
    return std::nullopt;
  }

 private:
  Environment granted_;
  std::vector<SuiteEntry> entries_;
  bool by_name_;
};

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

class Regrading {
 public:
  explicit Regrading(const RegradeOptions& options)
      : options_(options), traces_(expand_trace_paths(options.traces)) {
    if (options.scenario) corrections_.emplace(options, traces_.size() == 1, caller_);
    common_folder_ = common_folder(traces_);
    logs_ = make_log_folder(options.logs);
  }

  ExitStatus run() {
    for (const fs::path& path : traces_) {
      try {
        grade(TraceReader(path));
      } catch (const std::exception&) {
        fail(path, current_failure());
      }
    }
    if (graded_ == 0 && fs::is_empty(logs_) && !options_.logs) fs::remove(logs_);
    if (passed_over_ == traces_.size()) {
      throw InputError(fmt::format(
          "no trace is of a scenario in {}; they are matched by name, which task.name sets",
          options_.scenario->string()));
    }
    if (passed_over_ > 0) caller_.note(fmt::format("left out {} of other scenarios", passed_over_));
    if (options_.json) {
      print_json({{"traces", results_}});
    } else if (graded_ > 0) {
      print_line(fmt::format("{} of {} changed; the verifier's logs are in {}", changed_, graded_,
                             logs_.string()));
    }
    return status_;
  }

 private:
  void grade(const TraceReader& trace) {
    RegradeRequest request{.reward = options_.reward,
                           .timeout_multiplier = options_.timeout_multiplier,
                           .every_step = options_.every_step,
                           .logs = logs_,
                           .host = host_};
    if (corrections_) request.corrected = corrections_->task_for(trace);
    if (corrections_ && !request.corrected) {
      ++passed_over_;
      return;
    }
    if (traces_.size() > 1) request.logs /= fs::relative(trace.path(), common_folder_) += ".logs";

    const std::vector<Grade> grades = regrade_trace(store_, trace, request, caller_);
    caller_.progress("");
    ++graded_;
    if (grade_changed(trace, grades.back())) ++changed_;
    options_.json ? results_.push_back(grades_json(trace, grades)) : print_grades(trace, grades);
  }

  void fail(const fs::path& path, const Failure& failure) {
    print_error(failure.naming(path));
    status_ = std::max(status_, failure.status);
    results_.push_back({{"trace", path.string()},
                        {"outcome", nullptr},
                        {"reward", nullptr},
                        {"error", failure.message}});
  }

  const RegradeOptions& options_;
  const HostSettings host_ =
      settings_from(HostOptions{.network = options_.network}, options_.granted_variables);
  const Caller caller_ = caller_at_terminal();
  const Store store_{Store::default_root()};
  std::vector<fs::path> traces_;
  std::optional<Corrections> corrections_;
  fs::path common_folder_;
  fs::path logs_;

  Json results_ = Json::array();
  size_t graded_ = 0;
  size_t changed_ = 0;
  size_t passed_over_ = 0;
  ExitStatus status_ = ExitStatus::done;
};

ExitStatus regrade(const RegradeOptions& options) {
  if (options.timeout_multiplier) check_timeout_multiplier(*options.timeout_multiplier);
  return Regrading(options).run();
}

}  // namespace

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
  command.option("--reward", "NAME", options.reward,
                 "Which of several named rewards counts (as recorded)");
  command.option("--timeout-multiplier", "X", options.timeout_multiplier,
                 "Stretches the verifier's timeout (as recorded)");
  command.option("--env", "NAME", options.granted_variables,
                 "Let the scenario's ${NAME} be filled from this host; repeats");
  declare_network_options(command, options.network);
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
