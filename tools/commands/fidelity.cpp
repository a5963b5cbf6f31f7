// reprise fidelity: how far results from a sandbox hold on the real side.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "recorder/system/errors.h"
#include "recorder/system/files.h"
#include "scoring/report/fidelity_report.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/caveats.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct FidelityOptions {
  std::optional<fs::path> sandbox;
  std::optional<fs::path> real;
  std::optional<fs::path> real_repeat;
  std::optional<fs::path> table;
  std::optional<double> min_correlation;
  bool json = false;
};

ExitStatus gate(const FidelityOptions& options, const Fidelity& fidelity) {
  if (!options.min_correlation) return ExitStatus::done;
  const auto shortfall = correlation_shortfall(fidelity, *options.min_correlation);
  if (!shortfall) return ExitStatus::done;
  print_error("--min-correlation: " + *shortfall);
  return ExitStatus::no;
}

ExitStatus from_table(const FidelityOptions& options, const fs::path& path) {
  const ResultsTable table = parse_results_table(read_input_file(path, max_table_bytes), path);
  const TableFidelity result{measure_fidelity(table.pairs, table.sandbox_only), table.unpaired};
  options.json ? print_json(fidelity_json(result)) : print_text(fidelity_text(result));
  return gate(options, result.fidelity);
}

ExitStatus fidelity(const FidelityOptions& options) {
  if (options.min_correlation > 1) throw InputError("--min-correlation must be from 0 to 1");
  if (options.table) {
    if (options.sandbox || options.real_repeat) {
      throw InputError("--table takes the place of the folders; give one or the other");
    }
    return from_table(options, *options.table);
  }
  if (!options.sandbox || !options.real) {
    throw InputError("fidelity needs SANDBOX_DIR and REAL_DIR, or --table CSV");
  }

  const std::vector<fs::path> sandbox = expand_trace_paths({*options.sandbox});
  const std::vector<fs::path> real = expand_trace_paths({*options.real});
  std::vector<fs::path> repeat;
  if (options.real_repeat) repeat = expand_trace_paths({*options.real_repeat});
  const TraceFidelity result = compare_traces(sandbox, real, repeat);
  const ExitStatus status = print_caveats(result.caveats);
  options.json ? print_json(fidelity_json(result)) : print_text(fidelity_text(result));
  if (result.comparison.pairs.empty()) {
    throw InputError("no episode in " + options.sandbox->string() + " pairs with one in " +
                     options.real->string());
  }
  return std::max(status, gate(options, result.comparison.fidelity));
}

}  // namespace

void declare_fidelity(Command& reprise) {
  Command command = reprise.subcommand("fidelity", "Compare results in a sandbox with real ones");
  FidelityOptions& options = command.runs(fidelity);
  command.option("sandbox", "SANDBOX_DIR", options.sandbox, "Traces from the sandbox");
  command.option("real", "REAL_DIR", options.real, "Traces of the same trials from the real side");
  command.option("--real-repeat", "DIR", options.real_repeat,
                 "A second run of the real side, which gives the ceiling");
  command.option("--table", "CSV", options.table,
                 "In place of traces, a table with the columns task, agent, real and sandbox");
  command.option("--min-correlation", "R", options.min_correlation,
                 "Exit with 1 if r over agents or over tasks is below this");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
