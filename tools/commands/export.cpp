// reprise export: a trace in a format that other tools read.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "recorder/system/errors.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"
#include "replay/export/arazzo.h"
#include "replay/export/atif.h"
#include "replay/export/har.h"
#include "replay/export/perfetto.h"
#include "replay/report/losses.h"

namespace reprise {
namespace {

struct ExportOptions {
  std::filesystem::path trace;
  std::string format;
  OutputDestination destination;
  bool json = false;
};

struct Format {
  std::string_view name;
  std::string_view holds;
  void (*write)(const TraceReader& trace, const OutputDestination& destination);
};

void export_atif(const TraceReader& trace, const OutputDestination& destination) {
  OutputFile output(destination);
  output.write(json_text(atif_trajectory(trace)) + "\n");
  output.finish();
}

constexpr auto formats = std::to_array<Format>({
    {"atif", "the agent's trajectory", export_atif},
    {"perfetto", "steps, processes and syscalls on a timeline", export_perfetto},
    {"har", "requests and replies", export_har},
    {"arazzo", "requests as a workflow, with an OpenAPI file beside it", export_arazzo},
});

std::string list_formats() {
  std::vector<std::string> entries;
  entries.reserve(formats.size());
  for (const Format& format : formats) {
    entries.push_back(fmt::format("{} ({})", format.name, format.holds));
  }
  return fmt::format("{}", fmt::join(entries, ", "));
}

ExitStatus export_trace(const ExportOptions& options) {
  const auto* format = std::ranges::find(formats, options.format, &Format::name);
  if (format == formats.end()) {
    throw InputError(
        fmt::format("--format {}: the formats are {}", options.format, list_formats()));
  }
  const auto& path = options.destination.path;
  if (std::error_code missing; path && std::filesystem::equivalent(*path, options.trace, missing)) {
    throw InputError(path->string() + ": is the trace itself");
  }
  const TraceReader trace(options.trace);
  warn_of_losses(trace);
  format->write(trace, options.destination);
  if (path && options.json) print_json({{"output", path->string()}, {"format", options.format}});
  return ExitStatus::done;
}

}  // namespace

void declare_export(Command& reprise) {
  Command command = reprise.subcommand("export", "Write a trace in a format that other tools read");
  ExportOptions& options = command.runs(export_trace);
  command.required("trace", "TRACE", options.trace, "The trace");
  command.required("--format", "FORMAT", options.format, list_formats());
  command.option("-o,--output", "FILE", options.destination.path,
                 "Where to write it; else standard output");
  command.flag("--force", options.destination.force, "Overwrite FILE");
  command.flag("--json", options.json, "With -o, report what was written as JSON");
}

}  // namespace reprise
