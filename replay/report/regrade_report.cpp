#include "replay/report/regrade_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/codec/text.h"
#include "recorder/model/action_text.h"
#include "recorder/output/json_text.h"
#include "recorder/output/text_lines.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t graded_action_bytes = 60;
constexpr size_t verifier_line_bytes = 160;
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

std::string last_lines_text(char sign, const std::vector<std::string>& lines) {
  const size_t hidden = lines.size() - std::min(lines.size(), shown_verifier_lines);
  std::string text = hidden > 0 ? fmt::format("      ({} more)\n", hidden) : "";
  for (const std::string& line : std::span(lines).subspan(hidden)) {
    text += fmt::format("    {} {}\n", sign, printable_line(line, verifier_line_bytes));
  }
  return text;
}

std::string step_grade_text(const TraceReader& trace, const Grade& grade) {
  std::string text =
      fmt::format("step {}: {}  $ {}\n", grade.step, outcome_text(grade.conclusion),
                  printable_line(action_of(trace.step(grade.step)), graded_action_bytes));
  if (grade.change) {
    text += last_lines_text('-', grade.change->removed) + last_lines_text('+', grade.change->added);
  }
  return text;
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

std::string grades_text(const TraceReader& trace, const std::vector<Grade>& grades) {
  std::string text;
  if (grades.size() > 1) {
    for (const Grade& grade : grades) text += step_grade_text(trace, grade);
  }
  const Conclusion& conclusion = grades.back().conclusion;
  text += text_line(fmt::format("{}: {} ({})", trace.path().string(), outcome_text(conclusion),
                                grade_changed(trace, grades.back())
                                    ? "recorded: " + outcome_text(trace.conclusion())
                                    : "as recorded"));
  if (!conclusion.error.empty()) text += "  ! " + printable_line(conclusion.error) + "\n";
  return text;
}

}  // namespace reprise
