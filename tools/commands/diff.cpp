// reprise diff: where two episodes part, and how.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/system/errors.h"
#include "replay/report/diff_report.h"
#include "replay/report/losses.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

struct DiffOptions {
  std::filesystem::path first;
  std::filesystem::path second;
  std::optional<uint64_t> step;
  bool json = false;
};

ExitStatus diff(const DiffOptions& options) {
  const TraceReader first(options.first);
  const TraceReader second(options.second);
  warn_of_losses(first, caller_at_terminal());
  warn_of_losses(second, caller_at_terminal());
  if (options.step && *options.step >= first.step_count()) {
    throw InputError(fmt::format("{} has no step {}", options.first.string(), *options.step));
  }
  const EpisodeDiff found = diff_episodes(first, second, std::optional<uint32_t>(options.step));
  if (options.json) {
    print_json(diff_json(first, second, found));
  } else {
    print_text(diff_report_text(first, second, found, options.step.has_value()));
  }
  return found.same ? ExitStatus::done : ExitStatus::no;
}

}  // namespace

void declare_diff(Command& reprise) {
  Command command = reprise.subcommand("diff", "Show where two episodes part, and how");
  DiffOptions& options = command.runs(diff);
  command.required("first", "TRACE", options.first, "A trace");
  command.required("second", "TRACE", options.second, "Another, of any back end");
  command.option("--step", "N", options.step, "Show this step of the first, in full");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
