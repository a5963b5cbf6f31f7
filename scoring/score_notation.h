// Scores as people type them: 0.75, 0,75, 75%, 7.5E-01, pass, TRUE.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reprise {

// Reads the scores of one table, and notices where they could mean two things.
class ScoreNotation {
 public:
  struct Doubt {
    size_t line = 0;
    std::string cause;
  };

  // Spreadsheets separate cells with semicolons where the comma is the decimal mark.
  explicit ScoreNotation(bool comma_is_decimal) : comma_is_decimal_(comma_is_decimal) {}

  // Nothing if the text is no score. `in_percent` is what its column's heading says.
  std::optional<double> read(std::string_view text, bool in_percent, size_t line);

  // Why the scores that were read cannot be trusted together, if they cannot.
  std::optional<Doubt> doubt() const;

 private:
  struct Example {
    size_t line = 0;
    std::string text;
  };

  bool comma_is_decimal_;

  // The first score of each kind.
  std::optional<Example> with_point_;
  std::optional<Example> with_comma_;
  std::optional<Example> percentage_;
  std::optional<Example> above_one_;  // and no percentage
};

}  // namespace reprise
