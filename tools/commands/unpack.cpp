// reprise unpack: checks a pack, and takes its traces and their machines out.

#include "harness/host/cancellation.h"
#include "replay/report/pack_report.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

struct UnpackOptions {
  std::filesystem::path pack;
  std::filesystem::path output;
  bool force = false;
  bool json = false;
};

ExitStatus unpack_file(const UnpackOptions& options) {
  const Caller caller = caller_at_terminal();
  cancel_on_signals(caller.cancellation);
  const PackContents contents =
      unpack(Store(Store::default_root()), options.pack, options.output, options.force, caller);
  caller.progress("");
  if (options.json) {
    print_json(pack_json(options.pack, contents));
  } else {
    print_text(pack_text(options.pack, contents));
  }
  return ExitStatus::done;
}

}  // namespace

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
