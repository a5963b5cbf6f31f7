// reprise view: a trace or a batch as one HTML file.

#include <nlohmann/json.hpp>

#include "recorder/system/errors.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/caveats.h"
#include "tools/commands/commands.h"
#include "tools/view/batch_page.h"
#include "tools/view/trace_page.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct ViewOptions {
  fs::path input;
  std::optional<fs::path> real;
  fs::path output;
  bool force = false;
  bool json = false;
};

ExitStatus view(const ViewOptions& options) {
  check_report_path(options.output);
  const OutputDestination destination{options.output, options.force};
  std::error_code missing;
  const bool is_batch = fs::is_directory(options.input, missing);
  ExitStatus status = ExitStatus::done;
  if (is_batch) {
    status = print_caveats(write_batch_page(options.input, options.real, destination));
  } else {
    const TraceReader trace(options.input);
    if (options.real) {
      throw InputError("--real goes with a folder, and " + options.input.string() + " is a trace");
    }
    write_trace_page(trace, destination);
  }
  if (options.json) {
    print_json({{"output", options.output.string()}, {"page", is_batch ? "batch" : "trace"}});
  } else if (fs::is_regular_file(options.output)) {
    print_line("wrote " + options.output.string());
  }
  return status;
}

}  // namespace

void declare_view(Command& reprise) {
  Command command = reprise.subcommand("view", "Write a trace or a batch as one HTML page");
  ViewOptions& options = command.runs(view);
  command.required("input", "TRACE|DIR", options.input, "A trace, or a folder of traces");
  command.required("-o,--output", "FILE", options.output, "The page");
  command.option("--real", "DIR", options.real,
                 "Traces of the same trials from the real side, to plot DIR against");
  command.flag("--force", options.force, "Overwrite FILE");
  command.flag("--json", options.json, "Report what was written as JSON");
}

}  // namespace reprise
