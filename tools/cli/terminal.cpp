#include "tools/cli/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include "recorder/codec/text.h"
#include "recorder/output/json_text.h"

namespace reprise {
namespace {

constexpr size_t progress_columns = 76;

// Takes away the line of progress, if there can be one.
std::string_view clear_line() {
  return ::isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "";
}

}  // namespace

void print_text(std::string_view text) {
  fmt::print("{}", printable(text));
}

void print_line(std::string_view text) {
  fmt::print("{}\n", printable(text));
}

void print_error(std::string_view text) {
  std::fflush(stdout);
  // If nobody reads standard error any more, there is nobody to tell.
  std::fputs(fmt::format("{}reprise: {}\n", clear_line(), printable(text)).c_str(), stderr);
}

void print_table(const TextRows& rows) {
  print_text(table_text(rows));
}

TextSink text_unless(bool json) {
  if (json) return [](std::string_view) {};
  return print_text;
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
