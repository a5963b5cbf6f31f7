// A value that the data may not define.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <utility>

namespace reprise {

// Every interval is a 95% one, and reaches this many standard errors to each side where the
// estimate is normal.
inline constexpr double normal_quantile = 1.959963984540054;

struct Interval {
  double low = 0;
  double high = 0;
};

struct Undefined {
  std::string reason;
};

template <typename Value>
class Statistic {
 public:
  Statistic() = default;
  Statistic(Undefined undefined) : reason_(std::move(undefined.reason)) {}
  Statistic(Value value) {
    if (is_finite(value)) {
      value_ = value;
    } else {
      reason_ = "the numbers are too large";
    }
  }

  explicit operator bool() const { return value_.has_value(); }
  const Value& operator*() const { return value_.value(); }
  const Value* operator->() const { return &value_.value(); }

  // Why there is no value. A statistic that builds on this one passes it on.
  Undefined undefined() const { return {reason_}; }

 private:
  static bool is_finite(double value) { return std::isfinite(value); }
  static bool is_finite(Interval value) { return std::isfinite(value.high - value.low); }

  std::optional<Value> value_;
  std::string reason_;
};

// Counts are integers and their quotients are not.
template <typename Part, typename Whole>
double ratio(Part part, Whole whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace reprise
