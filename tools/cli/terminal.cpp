#include "tools/cli/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "recorder/codec/text.h"

namespace reprise {
namespace {

constexpr size_t progress_columns = 76;

// Takes away the line of progress, if there can be one.
std::string_view clear_line() {
  return ::isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "";
}

size_t columns_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print_line(std::string_view text) {
  fmt::print("{}\n", printable(text));
}

void print_error(std::string_view text) {
  std::fflush(stdout);
  // If nobody reads standard error any more, there is nobody to tell.
  std::fputs(fmt::format("{}reprise: {}\n", clear_line(), printable(text)).c_str(), stderr);
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], columns_of(printable_line(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable_line(row[i]);
      line += cell + std::string(widths[i] - columns_of(cell) + 2, ' ');
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string json_text(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace);
}

void print_json(const nlohmann::ordered_json& value) {
  fmt::print("{}\n", json_text(value));
}

Caller caller_at_terminal() {
  Caller caller{.note = print_error};
  if (::isatty(STDERR_FILENO) != 0) {
    caller.progress = [](std::string_view text) {
      fmt::print(stderr, "{}{}\r", clear_line(), printable_line(text, progress_columns));
    };
  }
  return caller;
}

}  // namespace reprise
