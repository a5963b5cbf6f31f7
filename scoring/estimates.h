// Rates and means, with how sure they are.
#pragma once

#include <cstdint>
#include <span>

#include "scoring/statistic.h"

namespace reprise {

// The values that one task gave. They resemble each other, so they are not independent.
struct Cluster {
  uint64_t count = 0;
  double sum = 0;

  void add(double value) {
    ++count;
    sum += value;
  }
};

struct Estimate {
  Statistic<double> value;
  Statistic<double> standard_error;
  Statistic<Interval> interval;

  // Cuts the value and its interval to what the quantity can be.
  void confine(double least, double most);
};

// One real score and the sandbox's score for the same thing.
struct Point {
  double sandbox = 0;
  double real = 0;
};

Statistic<Interval> wilson_interval(double successes, double trials);

// What normal_quantile is for Student's t distribution.
double student_quantile(uint64_t degrees_of_freedom);

// The mean of all values. Its standard error is clustered, with the correction C/(C-1) for C
// clusters, and its interval is Student's with C-1 degrees of freedom. No cluster may be empty.
Estimate clustered_mean(std::span<const Cluster> tasks);

// The same for values of 0 and 1, but with Wilson's interval on the number of independent trials
// that would be as precise. That stays within 0 to 1, and has a width when every trial passes.
Estimate clustered_rate(std::span<const Cluster> tasks);

// The chance that at least one of k trials passes, and that all do, averaged over tasks.
Statistic<double> pass_at_k(std::span<const Cluster> tasks, uint64_t k);
Statistic<double> pass_hat_k(std::span<const Cluster> tasks, uint64_t k);

struct PoweredEstimate {
  Statistic<double> lambda;  // the weight that the sandbox has earned, from 0 to 1
  Estimate real_mean;
};

// PPI++: the real mean, from a few pairs and further runs in the sandbox alone.
PoweredEstimate prediction_powered_mean(std::span<const Point> pairs,
                                        std::span<const double> sandbox_only);

}  // namespace reprise
