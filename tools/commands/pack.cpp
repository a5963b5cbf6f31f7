// reprise pack: writes traces, with all that they need of the store, into one file.

#include "harness/host/cancellation.h"
#include "recorder/output/output_file.h"
#include "replay/report/pack_report.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct PackOptions {
  std::vector<fs::path> traces;
  fs::path output;
  bool force = false;
  bool json = false;
};

ExitStatus pack(const PackOptions& options) {
  const std::vector<fs::path> traces = expand_trace_paths(options.traces);
  check_report_path(options.output);
  // A folder keeps its layout, however few traces it has.
  std::vector<fs::path> anchors = traces;
  for (const fs::path& path : options.traces) {
    if (fs::is_directory(path)) anchors.push_back(path / "any");
  }
  const fs::path root = common_folder(anchors);
  std::map<fs::path, fs::path> named;
  for (const fs::path& trace : traces) named[fs::relative(fs::absolute(trace), root)] = trace;

  const Caller caller = caller_at_terminal();
  cancel_on_signals(caller.cancellation);
  OutputFile output({options.output, options.force});

  const PackContents contents = write_pack(
      Store(Store::default_root()), named, [&](std::string_view bytes) { output.write(bytes); },
      caller);
  output.finish();
  caller.progress("");
  if (options.json) {
    print_json(pack_json(options.output, contents));
  } else {
    print_text(pack_text(options.output, contents));
  }
  return ExitStatus::done;
}

}  // namespace

void declare_pack(Command& reprise) {
  Command command = reprise.subcommand("pack", "Put traces and all that they need into one file");
  PackOptions& options = command.runs(pack);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.required("-o,--output", "FILE", options.output, "The pack to write");
  command.flag("--force", options.force, "Replace the pack if it exists");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
