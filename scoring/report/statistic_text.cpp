#include "scoring/report/statistic_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/cli/terminal.h"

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

void StatisticText::print_reasons() const {
  if (!reasons_.empty()) print_line("");
  for (size_t i = 0; i < reasons_.size(); ++i) {
    print_line(fmt::format("[{}] undefined: {}", i + 1, reasons_[i]));
  }
}

void print_section(const TextRows& rows) {
  if (rows.size() < 2) return;
  print_line("");
  print_table(rows);
}

}  // namespace reprise
