// Statistics in a table for people.
#pragma once

#include <string>
#include <vector>

#include "scoring/estimates.h"

namespace reprise {

using TextRows = std::vector<std::vector<std::string>>;

// Shows an undefined statistic as a numbered mark, whose reason is printed below the tables.
class StatisticText {
 public:
  std::string number(const Statistic<double>& value);
  std::string number(const Statistic<Interval>& interval);
  std::string percent(const Statistic<double>& value);
  std::string percent(const Statistic<Interval>& interval);

  void print_reasons() const;

 private:
  std::string mark(const Undefined& undefined);

  std::vector<std::string> reasons_;
};

// After a blank line. A table with nothing below its headings is left out.
void print_section(const TextRows& rows);

}  // namespace reprise
