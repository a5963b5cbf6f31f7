// `reprise sql`: one read-only query on a trace.

#include "replay/query/query.h"
#include "replay/report/losses.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

struct SqlOptions {
  std::filesystem::path trace;
  std::string query;
  bool json = false;
};

ExitStatus run_sql(const SqlOptions& options) {
  const TraceReader trace(options.trace);
  warn_of_losses(trace, caller_at_terminal());
  Query query(trace, options.query);
  const std::unique_ptr<RowPrinter> printer =
      make_row_printer(query.columns(), options.json, print_text);
  while (const std::optional<Row> row = query.next()) printer->print(*row);
  printer->finish();
  return ExitStatus::done;
}

}  // namespace

void declare_sql(Command& reprise) {
  Command command = reprise.subcommand("sql", "Query a trace's steps, syscalls and files with SQL");
  auto& options = command.runs(run_sql);
  command.required("trace", "TRACE", options.trace, "The trace");
  command.required(
      "query", "QUERY", options.query,
      "One statement of SQLite's, which may read the tables syscalls, steps, "
      "processes, file_changes, requests, episode, messages, model_calls and findings");
  command.flag("--json", options.json, "Print an array with an object for each row");
}

}  // namespace reprise
