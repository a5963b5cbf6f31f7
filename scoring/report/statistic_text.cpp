#include "scoring/report/statistic_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace reprise {

std::string StatisticText::number(const Statistic<double>& value) {
  return value ? fmt::format("{:.3f}", *value) : mark(value.undefined());
}

std::string StatisticText::number(const Statistic<Interval>& interval) {
  return interval ? number(interval->low) + " to " + number(interval->high)
                  : mark(interval.undefined());
}

std::string StatisticText::percent(const Statistic<double>& value) {
  return value ? fmt::format("{:.1f}%", *value * 100) : mark(value.undefined());
}

std::string StatisticText::percent(const Statistic<Interval>& interval) {
  return interval ? percent(interval->low) + " to " + percent(interval->high)
                  : mark(interval.undefined());
}

std::string StatisticText::mark(const Undefined& undefined) {
  const auto index = std::ranges::find(reasons_, undefined.reason) - reasons_.begin();
  if (index == std::ssize(reasons_)) reasons_.push_back(undefined.reason);
  return fmt::format("[{}]", index + 1);
}

std::string StatisticText::reasons() const {
  std::string text = reasons_.empty() ? "" : "\n";
  for (size_t i = 0; i < reasons_.size(); ++i) {
    text += text_line(fmt::format("[{}] undefined: {}", i + 1, reasons_[i]));
  }
  return text;
}

std::string section_text(const TextRows& rows) {
  return rows.size() < 2 ? "" : "\n" + table_text(rows);
}

}  // namespace reprise
