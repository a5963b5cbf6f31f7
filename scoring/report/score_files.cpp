#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "recorder/codec/typed_text.h"
#include "recorder/output/junit.h"
#include "recorder/output/output_file.h"
#include "scoring/report/score_report.h"
#include "scoring/spreadsheet.h"

namespace reprise {
namespace {

std::string number_cell(const Statistic<double>& value) {
  return value ? fmt::format("{}", *value) : "";
}

TestCase test_case(const Sample& sample) {
  TestCase test{.name = fmt::format("{}, {}, seed {}", sample.task, sample.agent, sample.seed),
                .wall = sample.wall};
  if (sample.passed()) return test;
  std::string message = fmt::format("{}: {}", sample.trace.string(), sample.outcome_name());
  if (sample.reward) message += fmt::format(", reward {}", *sample.reward);
  if (!sample.error.empty()) message += ": " + sample.error;
  if (sample.cut_short) message += " (cut short by the host's wall limit)";
  const bool is_error = sample.aborted() || sample.outcome == Outcome::verifier_error;
  (is_error ? test.error : test.failure) = message;
  return test;
}

}  // namespace

void write_scores_csv(const std::filesystem::path& path, const Scores& scores) {
  // Programs may read the columns by their places, so a new one goes at the end.
  constexpr size_t leading_outcomes = static_cast<size_t>(Outcome::tampered);
  std::string csv = fmt::format(
      "agent,task,episodes,{},pass_rate,mean_reward,input_tokens,output_tokens,cpu_seconds,"
      "violations,passed_without_violations,tampered,wall_limit,cached_tokens,cache_write_"
      "tokens,running\r\n",
      fmt::join(std::span(names<Outcome>).first(leading_outcomes), ","));
  for (const AgentScore& score : scores.agents) {
    for (const auto& [task, counts] : score.tasks) {
      csv += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n",
                         text_cell(score.agent), text_cell(task), counts.episodes,
                         fmt::join(std::span(counts.by_outcome).first(leading_outcomes), ","),
                         number_cell(counts.pass_rate()), number_cell(counts.mean_reward()),
                         counts.usage.input_tokens, counts.usage.output_tokens,
                         counts.usage.cpu.seconds(), counts.violations, counts.passed_cleanly,
                         counts.of(Outcome::tampered), counts.cut_short, counts.usage.cached_tokens,
                         counts.usage.cache_write_tokens, counts.running);
    }
  }
  // Excel needs the byte-order mark to read UTF-8, and other readers are better off without it.
  const bool is_ascii = std::ranges::all_of(csv, [](unsigned char byte) { return byte < 0x80; });
  write_report(path, is_ascii ? csv : std::string(utf8_byte_order_mark) + csv);
}

void write_scores_junit(const std::filesystem::path& path, std::span<const Sample> samples,
                        const Caveats& caveats) {
  std::vector<TestCase> tests;
  for (const Sample& sample : samples) {
    if (sample.outcome != Outcome::unscored) tests.push_back(test_case(sample));
  }
  for (const UnreadableTrace& file : caveats.unreadable) {
    tests.push_back({.name = file.trace.string(), .error = file.error});
  }
  write_junit(path, "reprise score", tests);
}

}  // namespace reprise
