// reprise score: pass rates and their intervals, from folders of traces.

#include <nlohmann/json.hpp>

#include "recorder/system/errors.h"
#include "scoring/report/score_report.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/caveats.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct ScoreOptions {
  std::vector<fs::path> traces;
  std::optional<fs::path> csv;
  std::optional<fs::path> junit;
  bool by_task = false;
  bool json = false;
};

ExitStatus score(const ScoreOptions& options) {
  if (options.csv) check_report_path(*options.csv);
  if (options.junit) check_report_path(*options.junit);
  if (options.csv && options.csv == options.junit) {
    throw InputError("--csv and --junit name the same file");
  }

  Caveats caveats;
  const std::vector<Sample> samples =
      read_pooled_samples(expand_trace_paths(options.traces), caveats);
  const ExitStatus status = print_caveats(caveats);
  const Scores scores = score_samples(samples);

  if (options.csv) write_scores_csv(*options.csv, scores);
  if (options.junit) write_scores_junit(*options.junit, samples, caveats);
  options.json ? print_json(scores_json(scores, caveats))
               : print_text(scores_text(scores, options.by_task));
  return status;
}

}  // namespace

void declare_score(Command& reprise) {
  Command command = reprise.subcommand("score", "Give each agent's pass rate, with intervals");
  ScoreOptions& options = command.runs(score);
  command.required("folders", "DIR", options.traces, "Folders of traces, or traces");
  command.flag("--by-task", options.by_task, "Also print a row for each agent and task");
  command.option("--csv", "FILE", options.csv, "Write a row for each agent and task as CSV");
  command.option("--junit", "FILE", options.junit, "Write each episode as a JUnit test case");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
