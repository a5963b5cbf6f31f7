// Paired passes and failures, and how far the two sides agree on them.
#pragma once

#include <cstdint>

#include "scoring/statistic.h"

namespace reprise {

struct OutcomeTable {
  uint64_t both_pass = 0;
  uint64_t sandbox_only = 0;
  uint64_t real_only = 0;
  uint64_t both_fail = 0;

  void add(bool sandbox_passed, bool real_passed);
  uint64_t pairs() const { return both_pass + sandbox_only + real_only + both_fail; }

  Statistic<double> agreement() const;
  Statistic<Interval> agreement_interval() const;  // Wilson's
  Statistic<double> kappa() const;                 // Cohen's
  Statistic<double> mcc() const;                   // Matthews' correlation coefficient

  // The exact two-sided test of whether one side passes more often than the other.
  Statistic<double> mcnemar_p() const;
};

}  // namespace reprise
