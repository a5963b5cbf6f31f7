// reprise pack and reprise unpack: traces, with all that they need of the store, as one file.

#include "replay/pack/pack.h"

#include <fmt/format.h>

#include "recorder/output/json_text.h"
#include "recorder/output/output_file.h"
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

struct UnpackOptions {
  fs::path pack;
  fs::path output;
  bool force = false;
  bool json = false;
};

ExitStatus report_pack(const fs::path& pack, const PackContents& contents, bool json) {
  if (json) {
    print_json(
        {{"pack", pack.string()},
         {"traces", std::vector<std::string>(contents.traces.begin(), contents.traces.end())},
         {"blobs", contents.blobs},
         {"snapshots", contents.snapshots}});
  } else {
    print_line(fmt::format("{}: traces: {}, blobs: {}, boot snapshots: {}", pack.string(),
                           contents.traces.size(), contents.blobs, contents.snapshots));
  }
  return ExitStatus::done;
}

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
  return report_pack(options.output, contents, options.json);
}

ExitStatus unpack_file(const UnpackOptions& options) {
  const Caller caller = caller_at_terminal();
  cancel_on_signals(caller.cancellation);
  const PackContents contents =
      unpack(Store(Store::default_root()), options.pack, options.output, options.force, caller);
  caller.progress("");
  return report_pack(options.pack, contents, options.json);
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

void declare_unpack(Command& reprise) {
  Command command =
      reprise.subcommand("unpack", "Take traces out of a pack, and their machines into the store");
  UnpackOptions& options = command.runs(unpack_file);
  command.required("pack", "FILE", options.pack, "The pack");
  command.required("-o,--output", "FOLDER", options.output, "Where the traces go");
  command.flag("--force", options.force, "Replace other traces of the same names");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
