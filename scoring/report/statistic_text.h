// Statistics in a table for people.
#pragma once

#include <string>
#include <vector>

#include "recorder/output/text_lines.h"
#include "scoring/estimates.h"

namespace reprise {

// Shows an undefined statistic as a numbered mark, whose reason goes below the tables.
class StatisticText {
 public:
  std::string number(const Statistic<double>& value);
  std::string number(const Statistic<Interval>& interval);
  std::string percent(const Statistic<double>& value);
  std::string percent(const Statistic<Interval>& interval);

  std::string reasons() const;

 private:
  std::string mark(const Undefined& undefined);

  std::vector<std::string> reasons_;
};

// After a blank line. A table with nothing below its headings is left out.
std::string section_text(const TextRows& rows);

}  // namespace reprise
