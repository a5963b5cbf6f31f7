#include <fmt/format.h>

#include <algorithm>

#include "harness/host/quantities.h"
#include "recorder/codec/date.h"
#include "recorder/codec/text.h"
#include "recorder/model/action_text.h"
#include "recorder/trace/http_codec.h"
#include "replay/report/episode_report.h"

namespace reprise {
namespace {

constexpr size_t summary_command_bytes = 60;
constexpr size_t brief_line_bytes = 200;
constexpr size_t brief_end_lines = 5;  // at each end
constexpr size_t brief_changes = 5;

constexpr std::string_view step_row_format = "{:<4}  {:<8}  {:<9}  {:<7}  {:<8}  {}\n";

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
    case Ending::panicked:
      return "kernel panic";
    case Ending::stopped:
      return "stopped by the policy";
    case Ending::running:
      return "job runs";
    case Ending::interrupted:
    case Ending::unfinished:
      break;
  }
  return std::string(name_of(result.ending));
}

// The kind says enough about the agent's steps and the task's.
std::string_view actor_remark(Actor actor) {
  if (actor == Actor::policy) return ", by the policy";
  return actor == Actor::person ? ", by a person" : "";
}

// Every line has the margin, so that no output can pass for a line of ours.
std::string block_text(std::string_view margin, std::string_view content, bool in_full) {
  const std::vector<std::string_view> lines = split_lines(content);
  std::string text;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!in_full && i == brief_end_lines && lines.size() > 2 * brief_end_lines + 1) {
      text += fmt::format("    ({} more lines)\n", lines.size() - 2 * brief_end_lines);
      i = lines.size() - brief_end_lines;
    }
    const bool cut = !in_full && lines[i].size() > brief_line_bytes;
    text += fmt::format("  {} {}\n", margin,
                        cut ? printable_line(lines[i], brief_line_bytes) : printable(lines[i]));
  }
  return text;
}

std::string output_text(std::string_view margin, const Output& output, bool in_full) {
  std::string text = block_text(margin, output.kept, in_full);
  if (output.truncated()) {
    text += fmt::format("    (only the start and the end of {} were kept)\n",
                        format_size(output.size_bytes));
  }
  return text;
}

// Either those of the gap, or those of the action.
std::string changes_text(const StepResult& result, bool of_gap, bool in_full) {
  std::string text;
  size_t count = 0;
  for (const FileChange& file : result.changes) {
    if (file.in_gap != of_gap || (++count > brief_changes && !in_full)) continue;
    text += fmt::format("  {} {}\n", name_of(file.change), printable_line(file.path));
  }
  if (count > brief_changes && !in_full) {
    text += fmt::format("    ({} more files)\n", count - brief_changes);
  }
  return text;
}

std::string gap_text(const Step& step, uint64_t syscalls, bool in_full) {
  const std::string changes = changes_text(step.result, true, in_full);
  if (syscalls == 0 && changes.empty()) return "";
  return fmt::format("gap before step {}: {} syscalls\n{}", step.index, syscalls, changes);
}

std::string step_section(const TraceReader& trace, uint32_t index, bool in_full) {
  const Step step = trace.step(index);
  const StepResult& result = step.result;
  const uint64_t in_gap = count_gap_syscalls(trace, step);
  std::string text = gap_text(step, in_gap, in_full);
  text += fmt::format("step {} ({}{}): {}, {:.3f} s, {} syscalls{}\n", index, name_of(step.kind),
                      actor_remark(step.actor), status_text(result), result.duration.seconds(),
                      step.syscalls - in_gap,
                      step.syscalls_dropped != 0 ? ", and more that were lost" : "");
  text += block_text("#", step.action.intent, in_full);
  text += block_text("$", action_text(step.action), in_full);
  if (in_full) text += block_text("<", step.action.input, in_full);
  if (step.action.tool != Tool::copy_out) {
    text += output_text("|", result.out, in_full);
  } else if (result.out.size_bytes != 0) {
    text += fmt::format("    (a bundle of {})\n", format_size(result.out.size_bytes));
  }
  text += output_text("!", result.err, in_full);
  text += changes_text(result, false, in_full);
  if (result.changes_truncated) text += "    (more files changed than could be listed)\n";
  text += block_text("note:", step.notice, true);
  if (in_full && step.state_digest) text += "  state " + step.state_digest->hex() + "\n";
  return text;
}

std::string request_text(const HttpExchange& exchange) {
  return fmt::format("{} {}: {} ({}, {})", exchange.request.method, exchange.request.url(),
                     exchange.status, name_of(exchange.source), name_of(exchange.ending));
}

std::string tokens_text(const TraceReader& trace) {
  const TokenTotals tokens = token_totals(trace);
  if (tokens.input == 0 && tokens.output == 0) return "";
  return fmt::format("tokens: {} in ({} from the cache, {} written to it), {} out\n", tokens.input,
                     tokens.cached, tokens.cache_write, tokens.output);
}

std::string title_text(const EpisodeHeader& header) {
  const EpisodeSpec& spec = header.spec;
  const std::string& name =
      header.task.name.empty() ? header.provenance.image_name : header.task.name;
  return printable_line(fmt::format("{} with {} on {}, seed {}, {}", name, spec.agent, spec.backend,
                                    spec.seed, format_date(spec.date))) +
         "\n";
}

}  // namespace

std::string step_headings() {
  return fmt::format(step_row_format, "step", "kind", "status", "guest s", "syscalls", "action");
}

std::string step_row(const Step& step) {
  std::string row =
      fmt::format(step_row_format, step.index, name_of(step.kind), status_text(step.result),
                  fmt::format("{:.3f}", step.result.duration.seconds()), step.syscalls,
                  printable_line(action_text(step.action), summary_command_bytes));
  return row.erase(row.find_last_not_of(" \n") + 1) + "\n";
}

std::string conclusion_text(const TraceReader& trace) {
  const std::string_view outcome = outcome_name(trace);
  std::string text = fmt::format("{}outcome: {}", tokens_text(trace), outcome);
  if (outcome == running_outcome) return text + "\n";
  const Conclusion& end = trace.conclusion();
  if (end.reward) text += fmt::format(", reward {}", *end.reward);
  if (!end.end_reason.empty() && end.end_reason != outcome) {
    text += fmt::format(" (end: {})", printable_line(end.end_reason));
  }
  text += trace.sealed() ? "\n" : " (the trace was never sealed)\n";
  for (const auto& [name, value] : end.rewards) {
    if (end.rewards.size() > 1) text += fmt::format("  {}: {}\n", printable_line(name), value);
  }
  return text + block_text("!", end.error, true);
}

std::string episode_summary(const TraceReader& trace) {
  std::string text = step_headings();
  for (uint32_t index = 0; index < trace.step_count(); ++index) text += step_row(trace.step(index));
  return text + conclusion_text(trace);
}

void write_episode_text(const TraceReader& trace, const TextSink& write,
                        std::optional<uint32_t> only_step) {
  const bool in_full = only_step.has_value();
  if (!only_step) write(title_text(trace.header()));
  const auto messages = trace.messages();
  const auto findings = trace.findings();
  const auto requests = read_http_exchanges(trace);
  auto request = requests.begin();
  auto message = messages.begin();
  auto finding = findings.begin();
  // One more than there are steps, for what was said after the last.
  for (uint32_t index = 0; index <= trace.step_count(); ++index) {
    const bool wanted = index == only_step.value_or(index);
    if (!only_step) write("\n");
    for (; message != messages.end() && message->step == index; ++message) {
      const auto& [role, text] = message->item;
      if (wanted) write(block_text(fmt::format("{}:", name_of(role)), text, in_full));
    }
    if (wanted && index < trace.step_count()) write(step_section(trace, index, in_full));
    for (; request != requests.end() && request->step == index; ++request) {
      if (wanted) write(block_text(">", request_text(*request), in_full));
    }
    for (; finding != findings.end() && finding->step == index; ++finding) {
      const auto& [rule, said, effect] = finding->item;
      const std::string text = effect == Effect::note ? said : fmt::format("{}: {}", rule, said);
      if (wanted) write(block_text(fmt::format("{}:", name_of(effect)), text, true));
    }
  }
  if (!only_step) write(conclusion_text(trace));
}

}  // namespace reprise
