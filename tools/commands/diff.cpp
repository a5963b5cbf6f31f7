// reprise diff: where two episodes part, and how.

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "recorder/codec/text.h"
#include "recorder/model/names.h"
#include "recorder/system/errors.h"
#include "replay/diff/episode_diff.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"
#include "replay/report/json_null.h"
#include "replay/report/losses.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t shown_lines = 60;
constexpr size_t shown_line_bytes = 240;
constexpr size_t shown_action_bytes = 60;

struct DiffOptions {
  std::filesystem::path first;
  std::filesystem::path second;
  std::optional<uint64_t> step;
  bool json = false;
};

Json aligned_steps_json(const AlignedSteps& pair) {
  return {{"first", or_null(pair.first)},
          {"second", or_null(pair.second)},
          {"action", pair.action},
          {"differs", pair.differs}};
}

Json outcome_json(const TraceReader& trace) {
  return {{"trace", trace.path().string()},
          {"outcome", name_of(trace.conclusion().outcome)},
          {"reward", or_null(trace.conclusion().reward)}};
}

Json diff_json(const TraceReader& first, const TraceReader& second, const EpisodeDiff& diff,
               bool same) {
  Json parts_at;
  if (diff.shown) parts_at = aligned_steps_json(diff.steps[*diff.shown]);
  for (const auto& [what, text] : diff.differences) parts_at["diffs"][what] = text;
  Json steps = Json::array();
  for (const AlignedSteps& pair : diff.steps) steps.push_back(aligned_steps_json(pair));
  return {{"same", same},
          {"first", outcome_json(first)},
          {"second", outcome_json(second)},
          {"parts_at", parts_at},
          {"steps", steps},
          {"other_inputs", diff.other_inputs},
          {"not_compared", diff.not_compared}};
}

std::string index_text(const std::optional<uint32_t>& step) {
  return step ? std::to_string(*step) : "none";
}

void print_difference(const StepDifference& difference, bool in_full) {
  print_line(difference.what + ":");
  std::istringstream lines(difference.diff);
  size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    if (in_full || count < shown_lines)
      print_line("  " + (in_full ? line : printable_line(line, shown_line_bytes)));
  }
  if (!in_full && count > shown_lines)
    print_line(fmt::format("({} more lines; --step shows all)", count - shown_lines));
}

void print_diff(const TraceReader& first, const TraceReader& second, const EpisodeDiff& diff,
                bool in_full) {
  for (const auto& [sign, trace] : {std::pair("---", &first), std::pair("+++", &second)}) {
    print_line(fmt::format("{} {}: {}", sign, printable_line(trace->path().string()),
                           name_of(trace->conclusion().outcome)));
  }
  for (const std::string& input : diff.other_inputs) print_line(input);
  print_line(fmt::format("not compared: {}\n", fmt::join(diff.not_compared, "; ")));
  std::vector<std::vector<std::string>> rows{{"---", "+++", "differs in", "action"}};
  for (const AlignedSteps& pair : diff.steps) {
    rows.push_back({index_text(pair.first), index_text(pair.second),
                    fmt::to_string(fmt::join(pair.differs, ", ")),
                    printable_line(pair.action, shown_action_bytes)});
  }
  print_table(rows);
  if (!diff.shown) return print_line("\nno step differs");
  const AlignedSteps& pair = diff.steps[*diff.shown];
  print_line(fmt::format("\n{} step {} against step {}", in_full ? "in" : "they part at",
                         index_text(pair.first), index_text(pair.second)));
  for (const StepDifference& difference : diff.differences) print_difference(difference, in_full);
}

ExitStatus diff(const DiffOptions& options) {
  const TraceReader first(options.first);
  const TraceReader second(options.second);
  warn_of_losses(first);
  warn_of_losses(second);
  if (options.step && *options.step >= first.step_count()) {
    throw InputError(fmt::format("{} has no step {}", options.first.string(), *options.step));
  }
  const EpisodeDiff found = diff_episodes(first, second, std::optional<uint32_t>(options.step));
  const bool same = std::ranges::all_of(found.steps, &AlignedSteps::same) &&
                    first.conclusion().outcome == second.conclusion().outcome &&
                    first.conclusion().reward == second.conclusion().reward;
  options.json ? print_json(diff_json(first, second, found, same))
               : print_diff(first, second, found, options.step.has_value());
  return same ? ExitStatus::done : ExitStatus::no;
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
