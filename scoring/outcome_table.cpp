#include "scoring/outcome_table.h"

#include <algorithm>
#include <numbers>

#include "scoring/estimates.h"

namespace reprise {
namespace {

Undefined no_pairs() {
  return {"no pair has a pass or a failure on each side"};
}

struct Margins {
  explicit Margins(const OutcomeTable& table)
      : sandbox_pass(static_cast<double>(table.both_pass + table.sandbox_only)),
        sandbox_fail(static_cast<double>(table.both_fail + table.real_only)),
        real_pass(static_cast<double>(table.both_pass + table.real_only)),
        real_fail(static_cast<double>(table.both_fail + table.sandbox_only)),
        determinant(static_cast<double>(table.both_pass * table.both_fail) -
                    static_cast<double>(table.sandbox_only * table.real_only)) {}

  double sandbox_pass;
  double sandbox_fail;
  double real_pass;
  double real_fail;
  double determinant;
};

}  // namespace

void OutcomeTable::add(bool sandbox_passed, bool real_passed) {
  if (sandbox_passed) {
    ++(real_passed ? both_pass : sandbox_only);
  } else {
    ++(real_passed ? real_only : both_fail);
  }
}

Statistic<double> OutcomeTable::agreement() const {
  if (pairs() == 0) return no_pairs();
  return ratio(both_pass + both_fail, pairs());
}

Statistic<Interval> OutcomeTable::agreement_interval() const {
  if (pairs() == 0) return no_pairs();
  return wilson_interval(static_cast<double>(both_pass + both_fail), static_cast<double>(pairs()));
}

Statistic<double> OutcomeTable::kappa() const {
  if (pairs() == 0) return no_pairs();
  const Margins sums(*this);
  const double by_chance = sums.sandbox_pass * sums.real_fail + sums.real_pass * sums.sandbox_fail;
  if (by_chance == 0) return Undefined{"every outcome is the same"};
  return 2 * sums.determinant / by_chance;
}

Statistic<double> OutcomeTable::mcc() const {
  if (pairs() == 0) return no_pairs();
  const Margins sums(*this);
  const double product = sums.sandbox_pass * sums.sandbox_fail * sums.real_pass * sums.real_fail;
  if (product == 0) return Undefined{"one side's outcomes are all the same"};
  return sums.determinant / std::sqrt(product);
}

Statistic<double> OutcomeTable::mcnemar_p() const {
  if (pairs() == 0) return no_pairs();
  // In logarithms, since 2 to the minus n is 0 in a double from n = 1075.
  const uint64_t n = sandbox_only + real_only;
  double log_chance = -static_cast<double>(n) * std::numbers::ln2;
  double tail = std::exp(log_chance);
  for (uint64_t i = 1; i <= std::min(sandbox_only, real_only); ++i) {
    log_chance += std::log(ratio(n - i + 1, i));
    tail += std::exp(log_chance);
  }
  return std::min(1.0, 2 * tail);
}

}  // namespace reprise
