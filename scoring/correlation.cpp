#include "scoring/correlation.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <vector>

namespace reprise {
namespace {

constexpr size_t resamples = 2000;
constexpr uint64_t bootstrap_seed = 1;

// Fewer have too few different resamples to have tails.
constexpr size_t least_bootstrap_tasks = 5;

double percentile(std::span<const double> sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(sorted[below], sorted[below + 1], position - std::floor(position));
}

}  // namespace

bool varies(std::span<const Point> points, double Point::* side) {
  return std::ranges::adjacent_find(points, std::ranges::not_equal_to(), side) != points.end();
}

Statistic<double> pearson(std::span<const Point> points) {
  if (points.size() < 2) return Undefined{"it takes at least 2 points"};
  const bool real_varies = varies(points, &Point::real);
  if (!varies(points, &Point::sandbox)) {
    return Undefined{real_varies ? "the sandbox's scores are constant" : "both sides are constant"};
  }
  if (!real_varies) return Undefined{"the real scores are constant"};

  Point sum;
  for (const Point& point : points) sum = {sum.sandbox + point.sandbox, sum.real + point.real};
  const Point mean{ratio(sum.sandbox, points.size()), ratio(sum.real, points.size())};
  Point squares;
  double products = 0;
  for (const Point& point : points) {
    const Point off{point.sandbox - mean.sandbox, point.real - mean.real};
    squares.sandbox += off.sandbox * off.sandbox;
    squares.real += off.real * off.real;
    products += off.sandbox * off.real;
  }
  return std::clamp(products / std::sqrt(squares.sandbox * squares.real), -1.0, 1.0);
}

Statistic<Interval> fisher_interval(const Statistic<double>& r, size_t n) {
  if (!r) return r.undefined();
  if (n < 4) return Undefined{"it takes at least 4 points"};
  const double reach = normal_quantile / std::sqrt(n - 3);
  return Interval{std::tanh(std::atanh(*r) - reach), std::tanh(std::atanh(*r) + reach)};
}

Statistic<double> mmrv(std::span<const Point> points) {
  if (points.size() < 2) return Undefined{"it takes at least 2 points"};

  // A point's worst violation is with the really best of those that the sandbox puts below it, or
  // the really worst of the rest. Among equals in the sandbox the really better come first, so
  // those that stand before a point do not hide a worse one.
  std::vector<Point> ranked(points.begin(), points.end());
  std::ranges::sort(ranked, [](const Point& a, const Point& b) {
    return a.sandbox != b.sandbox ? a.sandbox < b.sandbox : a.real > b.real;
  });
  std::vector<double> worst_from(ranked.size(), ranked.back().real);
  for (size_t i = ranked.size() - 1; i-- > 0;) {
    worst_from[i] = std::min(ranked[i].real, worst_from[i + 1]);
  }

  double sum = 0;
  double best_below = std::numeric_limits<double>::lowest();
  size_t below = 0;
  for (size_t i = 0; i < ranked.size(); ++i) {
    for (; ranked[below].sandbox < ranked[i].sandbox; ++below) {
      best_below = std::max(best_below, ranked[below].real);
    }
    sum += std::max(best_below - ranked[i].real, ranked[i].real - worst_from[i]);
  }
  return ratio(sum, ranked.size());
}

Statistic<Interval> bootstrap_interval(
    size_t task_count, const std::function<Statistic<double>(std::span<const size_t>)>& statistic) {
  if (task_count < least_bootstrap_tasks) {
    return Undefined{fmt::format("it takes at least {} tasks", least_bootstrap_tasks)};
  }

  // The standard fixes this generator's numbers, but not what a distribution makes of them.
  std::mt19937_64 random(bootstrap_seed);
  std::vector<size_t> drawn(task_count);
  std::vector<double> values;
  for (size_t i = 0; i < resamples; ++i) {
    for (size_t& task : drawn) task = random() % task_count;
    if (const Statistic<double> value = statistic(drawn)) values.push_back(*value);
  }
  if (values.size() < resamples * 9 / 10) {
    return Undefined{"it is undefined in over a tenth of the resamples"};
  }
  std::ranges::sort(values);
  return Interval{percentile(values, 0.025), percentile(values, 0.975)};
}

}  // namespace reprise
