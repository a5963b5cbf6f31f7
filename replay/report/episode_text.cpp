#include <fmt/format.h>

#include "harness/host/quantities.h"
#include "recorder/codec/date.h"
#include "recorder/codec/text.h"
#include "recorder/model/action_text.h"
#include "recorder/trace/http_codec.h"
#include "tools/cli/terminal.h"
#include "replay/report/episode_report.h"

namespace reprise {
namespace {

constexpr size_t summary_command_bytes = 60;
constexpr size_t brief_line_bytes = 200;
constexpr size_t brief_end_lines = 5;  // at each end
constexpr size_t brief_changes = 5;

std::string status_text(const StepResult& result) {
  switch (result.ending) {
    case Ending::exited:
      return fmt::format("exit {}", result.exit_code);
    case Ending::signalled:
      return fmt::format("signal {}", result.exit_code - int64_t{128});
    case Ending::timed_out:
      return "timed out";
    case Ending::wall_limit:
      return "wall-clock limit";
    case Ending::interrupted:
      return "interrupted";
    case Ending::panicked:
      return "kernel panic";
    case Ending::stopped:
      return "stopped by the policy";
  }
  return "";
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

// Every line has the margin, so that no output can pass for a line of ours.
void print_block(std::string_view margin, std::string_view text, bool in_full) {
  const std::vector<std::string_view> lines = lines_of(text);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!in_full && i == brief_end_lines && lines.size() > 2 * brief_end_lines + 1) {
      print_line(fmt::format("    ({} more lines)", lines.size() - 2 * brief_end_lines));
      i = lines.size() - brief_end_lines;
    }
    const bool cut = !in_full && lines[i].size() > brief_line_bytes;
    print_line(fmt::format("  {} {}", margin,
                           cut ? printable_line(lines[i], brief_line_bytes) : lines[i]));
  }
}

void print_output(std::string_view margin, const Output& output, bool in_full) {
  print_block(margin, output.kept, in_full);
  if (output.truncated()) {
    print_line(fmt::format("    (only the start and the end of {} were kept)",
                           format_size(output.size_bytes)));
  }
}

void print_changes(const StepResult& result, bool in_full) {
  const size_t shown =
      in_full ? result.changes.size() : std::min(result.changes.size(), brief_changes);
  for (size_t i = 0; i < shown; ++i) {
    print_line(fmt::format("  {} {}", name_of(result.changes[i].change),
                           printable_line(result.changes[i].path)));
  }
  if (shown < result.changes.size()) {
    print_line(fmt::format("    ({} more files)", result.changes.size() - shown));
  }
  if (result.changes_truncated) print_line("    (more files changed than could be listed)");
}

void print_step(const Step& step, bool in_full) {
  const StepResult& result = step.result;
  print_line(fmt::format("step {} ({}): {}, {:.3f} s, {} syscalls{}", step.index,
                         name_of(step.kind), status_text(result), result.duration.seconds(),
                         step.syscalls,
                         step.syscalls_dropped != 0 ? ", and more that were lost" : ""));
  print_block("#", step.action.intent, in_full);
  print_block("$", action_text(step.action), in_full);
  if (in_full) print_block("<", step.action.input, in_full);
  print_output("|", result.out, in_full);
  print_output("!", result.err, in_full);
  print_changes(result, in_full);
  print_block("note:", step.notice, true);
  if (in_full && step.state_digest) print_line("  state " + step.state_digest->hex());
}

std::string request_text(const HttpExchange& exchange) {
  return fmt::format("{} {}: {} ({}, {})", exchange.request.method, exchange.request.url(),
                     exchange.status, name_of(exchange.source), name_of(exchange.ending));
}

void print_tokens(const TraceReader& trace) {
  const TokenTotals tokens = token_totals(trace);
  if (tokens.input == 0 && tokens.output == 0) return;
  print_line(fmt::format("tokens: {} in ({} from the cache, {} written to it), {} out",
                         tokens.input, tokens.cached, tokens.cache_write, tokens.output));
}

void print_outcome(const TraceReader& trace) {
  print_tokens(trace);
  const Conclusion& end = trace.conclusion();
  std::string line = fmt::format("outcome: {}", name_of(end.outcome));
  if (end.reward) line += fmt::format(", reward {}", *end.reward);
  if (!end.end_reason.empty() && end.end_reason != name_of(end.outcome)) {
    line += fmt::format(" (end: {})", printable_line(end.end_reason));
  }
  if (!trace.sealed()) line += " (the trace was never sealed)";
  print_line(line);
  for (const auto& [name, value] : end.rewards) {
    if (end.rewards.size() > 1) print_line(fmt::format("  {}: {}", printable_line(name), value));
  }
  print_block("!", end.error, true);
}

}  // namespace

void print_episode_summary(const TraceReader& trace) {
  std::vector<std::vector<std::string>> rows{
      {"step", "kind", "status", "guest s", "syscalls", "action"}};
  for (uint32_t index = 0; index < trace.step_count(); ++index) {
    const Step step = trace.step(index);
    rows.push_back({std::to_string(index), std::string(name_of(step.kind)),
                    status_text(step.result), fmt::format("{:.3f}", step.result.duration.seconds()),
                    std::to_string(step.syscalls),
                    printable_line(action_text(step.action), summary_command_bytes)});
  }
  print_table(rows);
  print_outcome(trace);
}

ExitStatus report_episode(const std::filesystem::path& trace, const Conclusion& conclusion,
                          bool json) {
  const TraceReader recorded(trace);
  json ? print_episode_json(recorded) : print_episode_summary(recorded);
  if (conclusion.outcome != Outcome::harness_error) return ExitStatus::done;
  print_error(conclusion.error);
  return ExitStatus::host_failed;
}

void print_episode(const TraceReader& trace, std::optional<uint32_t> only_step) {
  const EpisodeHeader& header = trace.header();
  if (!only_step) {
    print_line(printable_line(
        fmt::format("{} with {} on {}, seed {}, {}",
                    header.task.name.empty() ? header.provenance.image_name : header.task.name,
                    header.spec.agent, header.spec.backend, header.spec.seed, format_date(header.spec.date))));
  }
  const auto messages = trace.messages();
  const auto findings = trace.findings();
  const auto requests = read_http_exchanges(trace);
  auto request = requests.begin();
  auto message = messages.begin();
  auto finding = findings.begin();
  // One more than there are steps, for what was said after the last.
  for (uint32_t index = 0; index <= trace.step_count(); ++index) {
    const bool wanted = index == only_step.value_or(index);
    if (!only_step) print_line("");
    for (; message != messages.end() && message->step == index; ++message) {
      if (wanted) {
        print_block(fmt::format("{}:", name_of(message->item.role)), message->item.text,
                    only_step.has_value());
      }
    }
    if (wanted && index < trace.step_count()) print_step(trace.step(index), only_step.has_value());
    for (; request != requests.end() && request->step == index; ++request) {
      if (wanted) print_block(">", request_text(*request), only_step.has_value());
    }
    for (; finding != findings.end() && finding->step == index; ++finding) {
      const auto& [rule, message, effect] = finding->item;
      const std::string text =
          effect == Effect::note ? message : fmt::format("{}: {}", rule, message);
      if (wanted) print_block(fmt::format("{}:", name_of(effect)), text, true);
    }
  }
  if (!only_step) print_outcome(trace);
}

}  // namespace reprise
