#include "harness/host/quantities.h"

#include <fmt/format.h>

#include <cmath>
#include <regex>

namespace reprise {
namespace {

constexpr std::string_view unit_letters = "KMGT";

}  // namespace

std::optional<uint64_t> parse_size(std::string_view text) {
  static const std::regex form(R"( *(\d{1,15}(?:\.\d{1,9})?) *(?:([KMGT])(?:i?B|i)?|B)? *)",
                               std::regex::icase);
  std::cmatch parts;
  if (text.size() > 64 || !std::regex_match(text.begin(), text.end(), parts, form)) {
    return std::nullopt;
  }
  const size_t power = parts[2].matched
                           ? unit_letters.find(static_cast<char>(std::toupper(*parts[2].first))) + 1
                           : 0;
  const double size_bytes = std::stod(parts[1]) * std::pow(1024.0, power);
  if (size_bytes >= 0x1p63) return std::nullopt;
  return static_cast<uint64_t>(size_bytes);
}

std::string format_size(uint64_t size_bytes) {
  auto size = static_cast<double>(size_bytes);
  size_t power = 0;
  for (; size >= 1024 && power < unit_letters.size(); ++power) size /= 1024;
  if (power == 0) return fmt::format("{} B", size_bytes);
  return fmt::format("{:g} {}iB", std::round(size * 10) / 10, unit_letters[power - 1]);
}

std::optional<std::chrono::sys_seconds> parse_date(std::string_view text) {
  using namespace std::chrono;
  static const std::regex form(
      R"((\d{4})-(\d\d)-(\d\d)(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?)"
      R"((?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?)",
      std::regex::icase);
  std::cmatch parts;
  if (text.size() > 64 || !std::regex_match(text.begin(), text.end(), parts, form)) {
    return std::nullopt;
  }
  const auto number = [&](int group) { return parts[group].matched ? std::stoi(parts[group]) : 0; };
  const year_month_day date = year(number(1)) / number(2) / number(3);
  if (!date.ok()) return std::nullopt;
  const minutes offset = (hours(number(8)) + minutes(number(9))) * (parts[7] == "-" ? -1 : 1);
  return sys_days(date) + hours(number(4)) + minutes(number(5)) + seconds(number(6)) - offset;
}

}  // namespace reprise
