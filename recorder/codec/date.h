// Dates as text.
#pragma once

#include <array>
#include <chrono>
#include <ctime>
#include <string>

namespace reprise {

// ISO 8601, in UTC.
inline std::string format_date(std::chrono::sys_seconds date) {
  const std::time_t seconds = date.time_since_epoch().count();
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&seconds, &parts))};
}

}  // namespace reprise
