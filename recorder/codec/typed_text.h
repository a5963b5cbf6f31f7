// Text as people type it and editors save it: its case, blanks, byte order marks and numbers.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace reprise {

// Only the letters of ASCII change.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

// Without the spaces, tabs and line ends around it.
inline std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view around = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(around)));
  return text.substr(0, text.find_last_not_of(around) + 1);
}

inline constexpr std::string_view utf8_byte_order_mark = "\xef\xbb\xbf";

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(utf8_byte_order_mark) ? utf8_byte_order_mark.size() : 0);
}

// By its byte order mark alone.
inline bool is_utf16(std::string_view text) {
  return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
}

// None unless all of the text is one decimal number that fits the type. A double may be inf or nan.
template <typename Number>
std::optional<Number> number_from(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace reprise
