#include "scoring/estimates.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <numeric>
#include <vector>

namespace reprise {
namespace {

// A spread below this share of the mean is what rounding leaves of none.
constexpr double rounding_error = 1e-12;

double square(double value) {
  return value * value;
}

double mean_of(std::span<const double> values) {
  return ratio(std::accumulate(values.begin(), values.end(), 0.0), values.size());
}

double squared_deviations(std::span<const double> values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += square(value - mean);
  return sum;
}

Cluster pooled(std::span<const Cluster> tasks) {
  Cluster all;
  for (const Cluster& task : tasks) all = {all.count + task.count, all.sum + task.sum};
  return all;
}

Interval around(double centre, double reach) {
  return {centre - reach, centre + reach};
}

// P(|T| < t), where t = sqrt(degrees) tan(angle): Abramowitz and Stegun, 26.7.3 and 26.7.4.
double student_coverage(double angle, uint64_t degrees) {
  const bool odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double series = 0;
  double term = odd ? cosine : 1;
  for (uint64_t i = odd ? 3 : 2; i <= degrees; i += 2) {
    series += term;
    term *= square(cosine) * ratio(i - 1, i);
  }
  series *= std::sin(angle);
  return odd ? (angle + series) * 2 / std::numbers::pi : series;
}

// C(some, k) / C(all, k): the chance that k draws without replacement are all among `some`.
double all_drawn_from(double some, double all, uint64_t k) {
  double chance = 1;
  for (uint64_t i = 0; i < k && chance > 0; ++i) chance *= some-- / all--;
  return chance;
}

template <typename Chance>
Statistic<double> mean_over_tasks(std::span<const Cluster> tasks, uint64_t k, Chance chance) {
  if (tasks.empty()) return Undefined{"no episode was scored"};
  double sum = 0;
  for (const Cluster& task : tasks) {
    if (task.count < k) return Undefined{fmt::format("a task has fewer than {} scored trials", k)};
    sum += chance(task.sum, static_cast<double>(task.count));
  }
  return ratio(sum, tasks.size());
}

double tuned_lambda(std::span<const Point> pairs, std::span<const double> sandbox_only) {
  std::vector<double> sandbox(sandbox_only.begin(), sandbox_only.end());
  Point mean;
  for (const Point& pair : pairs) {
    sandbox.push_back(pair.sandbox);
    mean.sandbox += ratio(pair.sandbox, pairs.size());
    mean.real += ratio(pair.real, pairs.size());
  }
  if (std::ranges::min(sandbox) == std::ranges::max(sandbox)) return 0;
  double covariance = 0;
  for (const Point& pair : pairs) {
    covariance += ratio((pair.sandbox - mean.sandbox) * (pair.real - mean.real), pairs.size());
  }
  const double variance = ratio(squared_deviations(sandbox), sandbox.size() - 1);
  const double lambda = covariance / ((1 + ratio(pairs.size(), sandbox_only.size())) * variance);
  return std::clamp(lambda, 0.0, 1.0);
}

// An interval of no width would claim a certainty that a few equal values do not give.
Estimate estimate_with(double value, double standard_error, double quantile) {
  if (standard_error <= rounding_error * std::abs(value)) {
    return {value, 0.0, Undefined{"the data show no spread"}};
  }
  return {value, standard_error, around(value, quantile * standard_error)};
}

}  // namespace

void Estimate::confine(double least, double most) {
  const auto cut = [=](double number) { return std::clamp(number, least, most); };
  if (value) value = cut(*value);
  if (interval) interval = Interval{cut(interval->low), cut(interval->high)};
}

Statistic<Interval> wilson_interval(double successes, double trials) {
  if (trials <= 0) return Undefined{"no episode was scored"};
  const double z2 = square(normal_quantile);
  const double failures = trials - successes;
  const Interval interval =
      around((successes + z2 / 2) / (trials + z2),
             normal_quantile * std::sqrt(successes * failures / trials + z2 / 4) / (trials + z2));
  return Interval{successes == 0 ? 0 : interval.low, failures == 0 ? 1 : interval.high};
}

double student_quantile(uint64_t degrees_of_freedom) {
  Interval angle{0, std::numbers::pi / 2};
  for (int bit = 0; bit < std::numeric_limits<double>::digits; ++bit) {
    const double middle = std::midpoint(angle.low, angle.high);
    (student_coverage(middle, degrees_of_freedom) < 0.95 ? angle.low : angle.high) = middle;
  }
  return std::sqrt(degrees_of_freedom) * std::tan(angle.low);
}

Estimate clustered_mean(std::span<const Cluster> tasks) {
  if (tasks.empty()) {
    const Undefined nothing{"no episode counts towards it"};
    return {nothing, nothing, nothing};
  }
  const Cluster all = pooled(tasks);
  const double mean = ratio(all.sum, all.count);
  if (tasks.size() == 1) {
    const Undefined alone{"it takes at least 2 tasks"};
    return {mean, alone, alone};
  }
  double squares = 0;
  for (const Cluster& task : tasks) {
    squares += square(task.sum - mean * static_cast<double>(task.count));
  }
  const uint64_t degrees = tasks.size() - 1;
  return estimate_with(mean, ratio(std::sqrt(squares * ratio(tasks.size(), degrees)), all.count),
                       student_quantile(degrees));
}

Estimate clustered_rate(std::span<const Cluster> tasks) {
  Estimate estimate = clustered_mean(tasks);
  if (!estimate.standard_error) return estimate;

  // At best every trial is independent. At worst a task's trials all agree, which leaves Kish's
  // effective size; that is also assumed where nothing varies, so that the data cannot tell.
  const auto best = static_cast<double>(pooled(tasks).count);
  double squared_sizes = 0;
  for (const Cluster& task : tasks) squared_sizes += square(static_cast<double>(task.count));
  const double worst = square(best) / squared_sizes;
  const double rate = *estimate.value;
  const double variance = rate * (1 - rate);
  const double trials =
      variance == 0 ? worst : std::clamp(variance / square(*estimate.standard_error), worst, best);
  estimate.interval = wilson_interval(rate * trials, trials);
  return estimate;
}

Statistic<double> pass_at_k(std::span<const Cluster> tasks, uint64_t k) {
  return mean_over_tasks(tasks, k, [k](double passed, double all) {
    return 1 - all_drawn_from(all - passed, all, k);
  });
}

Statistic<double> pass_hat_k(std::span<const Cluster> tasks, uint64_t k) {
  return mean_over_tasks(tasks, k,
                         [k](double passed, double all) { return all_drawn_from(passed, all, k); });
}

PoweredEstimate prediction_powered_mean(std::span<const Point> pairs,
                                        std::span<const double> sandbox_only) {
  if (pairs.size() < 2 || sandbox_only.empty()) {
    const Undefined lack{"it takes at least 2 pairs and a further run in the sandbox alone"};
    return {lack, {lack, lack, lack}};
  }
  const double lambda = tuned_lambda(pairs, sandbox_only);
  std::vector<double> corrections;
  for (const Point& pair : pairs) corrections.push_back(pair.real - lambda * pair.sandbox);
  const auto variance_of_mean = [](std::span<const double> values) {
    return ratio(squared_deviations(values), values.size() * values.size());
  };
  const double variance =
      square(lambda) * variance_of_mean(sandbox_only) + variance_of_mean(corrections);
  return {lambda, estimate_with(lambda * mean_of(sandbox_only) + mean_of(corrections),
                                std::sqrt(variance), normal_quantile)};
}

}  // namespace reprise
