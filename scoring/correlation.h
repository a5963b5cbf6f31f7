// How well the sandbox's scores follow the real ones.
#pragma once

#include <functional>
#include <span>

#include "scoring/estimates.h"

namespace reprise {

// Whether one side, &Point::sandbox or &Point::real, has more than one value.
bool varies(std::span<const Point> points, double Point::* side);

Statistic<double> pearson(std::span<const Point> points);

// By Fisher's z, which takes the n points to be independent.
Statistic<Interval> fisher_interval(const Statistic<double>& r, size_t n);

// The mean maximum rank violation: for each point, the largest real gap to another that the
// sandbox ranks differently against it. It is not symmetric in the two sides.
Statistic<double> mmrv(std::span<const Point> points);

// The percentile interval of a statistic that is given the indices of tasks drawn with replacement.
// The seed is fixed, so the same data give the same interval on every host.
Statistic<Interval> bootstrap_interval(
    size_t task_count, const std::function<Statistic<double>(std::span<const size_t>)>& statistic);

}  // namespace reprise
