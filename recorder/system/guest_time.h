// Time inside the guest. It is its own type so that it cannot be mixed with the host's, which is
// always a std::chrono type.
#pragma once

#include <cmath>
#include <compare>
#include <cstdint>

namespace reprise {

// A duration, or a reading of the clock that starts when the machine is switched on.
struct GuestNs {
  uint64_t count = 0;

  static GuestNs from_seconds(double seconds) {
    return {static_cast<uint64_t>(std::llround(seconds * 1e9))};
  }
  double seconds() const { return static_cast<double>(count) / 1e9; }

  GuestNs operator+(GuestNs other) const { return {count + other.count}; }
  GuestNs operator-(GuestNs other) const { return {count - other.count}; }
  auto operator<=>(const GuestNs&) const = default;
};

// The longest timeout or gap that an input may ask for: a year.
inline constexpr double max_guest_seconds = 365.0 * 24 * 3600;

}  // namespace reprise
