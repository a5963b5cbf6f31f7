// reprise export: a trace in a format that other tools read.

#include <fcntl.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"
#include "tools/export/atif.h"

namespace reprise {
namespace {

struct ExportOptions {
  std::filesystem::path trace;
  std::string format;
  std::optional<std::filesystem::path> output;
  bool force = false;
  bool json = false;
};

void write_output(const std::filesystem::path& path, const ExportOptions& options,
                  std::string_view text) {
  std::error_code missing;
  if (std::filesystem::equivalent(path, options.trace, missing)) {
    throw InputError(path.string() + ": is the trace itself");
  }
  const Descriptor file(::open(
      path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (options.force ? O_TRUNC : O_EXCL), 0666));
  if (!file) {
    throw InputError(fmt::format("{}: {}", path.string(),
                                 errno == EEXIST ? "exists; --force overwrites it" : errno_text()));
  }
  write_all(file.get(), text);
}

ExitStatus export_trace(const ExportOptions& options) {
  if (options.format != "atif") {
    throw InputError(fmt::format("--format {}: this version exports only atif", options.format));
  }
  const nlohmann::ordered_json trajectory = atif_trajectory(TraceReader(options.trace));
  if (!options.output) {
    print_json(trajectory);
    return ExitStatus::done;
  }
  write_output(*options.output, options, json_text(trajectory) + "\n");
  if (options.json) print_json({{"output", options.output->string()}, {"format", options.format}});
  return ExitStatus::done;
}

}  // namespace

void declare_export(Command& reprise) {
  Command command = reprise.subcommand("export", "Write a trace in a format that other tools read");
  ExportOptions& options = command.runs(export_trace);
  command.required("trace", "TRACE", options.trace, "The trace");
  command.required("--format", "FORMAT", options.format,
                   "atif, the Agent Trajectory Interchange Format");
  command.option("-o,--output", "FILE", options.output, "Where to write it; else standard output");
  command.flag("--force", options.force, "Overwrite FILE");
  command.flag("--json", options.json, "With -o, report what was written as JSON");
}

}  // namespace reprise
