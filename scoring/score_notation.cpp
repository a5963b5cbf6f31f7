#include "scoring/score_notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "recorder/codec/typed_text.h"
#include "scoring/spreadsheet.h"

namespace reprise {
namespace {

// Within these, no sum of squares or product of two overflows or vanishes.
constexpr double largest_score = 1e30;
constexpr double smallest_score = 1e-30;

std::optional<double> parse_word(std::string_view word) {
  if (word == "true" || word == "pass" || word == "passed") return 1;
  if (word == "false" || word == "fail" || word == "failed") return 0;
  return std::nullopt;
}

std::optional<double> parse_number(std::string text, bool in_percent) {
  std::ranges::replace(text, ',', '.');
  // Moving the exponent makes 90.7% the very number that 0.907 is, and dividing may not.
  const bool has_exponent = text.find('e') != std::string::npos;
  if (in_percent && !has_exponent) text += "e-2";
  const std::optional<double> value = number_from<double>(text);
  if (!value || !(std::abs(*value) <= largest_score)) return std::nullopt;
  if (std::abs(*value) < smallest_score) return 0;
  return in_percent && has_exponent ? *value / 100 : *value;
}

// As in 1,250, but not in 0,250 or 1,25.
bool could_mark_thousands(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number.size() == comma + 4 && !number.starts_with('0');
}

}  // namespace

std::optional<double> ScoreNotation::read(std::string_view text, bool in_percent, size_t line) {
  std::string number = folded(text);
  if (number.ends_with('%')) {
    in_percent = true;
    number = folded(number.substr(0, number.size() - 1));
  }
  const std::optional<double> value = parse_number(number, in_percent);
  if (!value) return parse_word(folded(text));

  const auto note = [&](std::optional<Example>& first, bool applies) {
    if (applies && !first) first = Example{line, std::string(text)};
  };
  const bool has_comma = number.find(',') != std::string_view::npos;
  note(with_point_, number.find('.') != std::string_view::npos);
  note(with_comma_, has_comma);
  note(percentage_, in_percent);
  note(above_one_, !in_percent && *value > 1);
  if (has_comma && !could_mark_thousands(number)) comma_is_decimal_ = true;
  return value;
}

std::optional<ScoreNotation::Doubt> ScoreNotation::doubt() const {
  if (with_comma_ && with_point_) {
    return Doubt{with_comma_->line,
                 fmt::format("'{}' has a comma and line {} has '{}'; use one decimal mark, and "
                             "none for thousands",
                             with_comma_->text, with_point_->line, with_point_->text)};
  }
  if (with_comma_ && !comma_is_decimal_) {
    return Doubt{with_comma_->line,
                 fmt::format("the comma in '{}' could mark decimals or thousands; use a decimal "
                             "point, and no mark for thousands",
                             with_comma_->text)};
  }
  if (percentage_ && above_one_) {
    return Doubt{above_one_->line,
                 fmt::format("'{}' has no % and line {} has the percentage '{}'; write all scores "
                             "on one scale",
                             above_one_->text, percentage_->line, percentage_->text)};
  }
  return std::nullopt;
}

}  // namespace reprise
