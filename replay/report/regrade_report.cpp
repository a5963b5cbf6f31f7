#include "replay/report/regrade_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/codec/text.h"
#include "recorder/model/action_text.h"
#include "tools/cli/terminal.h"
#include "replay/report/json_null.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t action_bytes = 60;
constexpr size_t line_bytes = 160;
constexpr size_t shown_verifier_lines = 3;  // a verifier's conclusion comes last

Json conclusion_json(const Conclusion& conclusion) {
  return {{"outcome", name_of(conclusion.outcome)},
          {"reward", or_null(conclusion.reward)},
          {"rewards", conclusion.rewards},
          {"error", or_null(conclusion.error)}};
}

Json grade_json(const Grade& grade) {
  const OutputChange change = grade.change.value_or(OutputChange{});
  Json object{{"step", grade.step}};
  object.update(conclusion_json(grade.conclusion));
  object["output_changed"] = grade.change ? Json(!change.empty()) : Json();
  object["removed"] = change.removed;
  object["added"] = change.added;
  object["logs"] = grade.logs.string();
  return object;
}

std::string outcome_text(const Conclusion& conclusion) {
  const std::string_view outcome = name_of(conclusion.outcome);
  return conclusion.reward ? fmt::format("{}, reward {}", outcome, *conclusion.reward)
                           : std::string(outcome);
}

std::string action_of(const Step& step) {
  return step.kind == StepKind::setup ? "(set-up)" : action_text(step.action);
}

void print_last_lines(char sign, const std::vector<std::string>& lines) {
  const size_t hidden = lines.size() - std::min(lines.size(), shown_verifier_lines);
  if (hidden > 0) print_line(fmt::format("      ({} more)", hidden));
  for (const std::string& line : std::span(lines).subspan(hidden)) {
    print_line(fmt::format("    {} {}", sign, printable_line(line, line_bytes)));
  }
}

void print_step_grade(const TraceReader& trace, const Grade& grade) {
  print_line(fmt::format("step {}: {}  $ {}", grade.step, outcome_text(grade.conclusion),
                         printable_line(action_of(trace.step(grade.step)), action_bytes)));
  if (!grade.change) return;
  print_last_lines('-', grade.change->removed);
  print_last_lines('+', grade.change->added);
}

}  // namespace

bool grade_changed(const TraceReader& trace, const Grade& grade) {
  return grade.conclusion.outcome != trace.conclusion().outcome ||
         grade.conclusion.reward != trace.conclusion().reward;
}

Json grades_json(const TraceReader& trace, const std::vector<Grade>& grades) {
  Json object{{"trace", trace.path().string()}};
  object.update(conclusion_json(grades.back().conclusion));
  object["recorded"] = conclusion_json(trace.conclusion());
  object["changed"] = grade_changed(trace, grades.back());
  for (const Grade& grade : grades) object["steps"].push_back(grade_json(grade));
  return object;
}

void print_grades(const TraceReader& trace, const std::vector<Grade>& grades) {
  if (grades.size() > 1) {
    for (const Grade& grade : grades) print_step_grade(trace, grade);
  }
  const Conclusion& conclusion = grades.back().conclusion;
  print_line(fmt::format("{}: {} ({})", trace.path().string(), outcome_text(conclusion),
                         grade_changed(trace, grades.back())
                             ? "recorded: " + outcome_text(trace.conclusion())
                             : "as recorded"));
  if (!conclusion.error.empty()) print_line("  ! " + printable_line(conclusion.error));
}

}  // namespace reprise
