#include "harness/guest/screen.h"

#include "tests/unit/support/property.h"

namespace reprise::guest {
namespace {

std::string screen_after(std::string_view output) {
  Screen screen;
  screen.draw(output);
  return screen.text();
}

std::string numbered_lines(int first, int last, std::string_view line_end) {
  std::string lines;
  for (int number = first; number <= last; ++number) {
    lines.append(std::to_string(number)).append(line_end);
  }
  return lines;
}

TEST_CASE("the screen shows what a terminal would") {
  const std::string full_line(Screen::columns, 'x');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ""},
      {"a  \r\n\r\n\033[1;31mb\033[m\r\n\r\n", "a\n\nb\n"},
      {"10%\r100%\b!\ttab", "100!    tab\n"},
      {full_line + "y", full_line + "\ny\n"},
      {"abcdef\033[1;3H\033[K", "ab\n"},
      {"abcdef\033[1;3H\033[1K", "   def\n"},
      {"abcdef\033[1;3H\033[2P", "abef\n"},
      {"abcdef\033[1;3H\033[2@", "ab  cdef\n"},
      {"old text\r\033[K\033[5Cnew", "     new\n"},
      {"a\r\nb\r\nc\033[2;1H\033[Lnew", "a\nnew\nb\nc\n"},
      {"a\r\nb\r\nc\033[1;1H\033[2M", "c\n"},
      {"top\r\na\r\nb\r\nend\033[2;3r\033[3;1H\nc", "top\nb\nc\nend\n"},
      {"a\033[H\033Mb", "b\na\n"},
      {numbered_lines(1, 100, "\r\n"), numbered_lines(62, 100, "\n")},
      {"shell\033[?1049h\033[Heditor", "editor\n"},
      {"shell\033[?1049h\033[Heditor\033[?1049l!", "shell!\n"},
      {"\033]0;title\a\033(0lqk\033(B", "┌─┐\n"},
      {"-\033[4b", "-----\n"},
      {"日本🙂e\u0301|\033[2;8H|", "日本🙂e\u0301|\n       |\n"},
      {"日本\033[1;2Hx", " x本\n"},
      {"日本\033[1;3Hx", "日x\n"},
      {"a\033[" + std::string(5000, ';') + "1mb;1", "ab;1\n"},
      {"a\xff!", "a\ufffd!\n"},
  };
  for (const auto& example : cases) {
    CAPTURE(example.first);
    CHECK(screen_after(example.first) == example.second);
  }
}

TEST_CASE("the screen answers queries, each once") {
  Screen screen;
  screen.draw("\r\n日x\033[6n");
  CHECK(screen.cursor_column() == 3);
  CHECK(screen.take_replies() == "\033[2;4R");
  screen.draw("\033[c");
  CHECK(screen.take_replies().starts_with("\033[?"));
  CHECK(screen.take_replies().empty());
}

TEST_CASE("the screen does not depend on where the output was cut") {
  check_property([] {
    const auto part = rc::gen::element<std::string>("a", "é", "日", "🙂", "o\u0301", "\r\n", "\t",
                                                    "\033[K", "\033[2;3H", "\033[?1049h");
    std::string output;
    for (const std::string& text : *rc::gen::container<std::vector<std::string>>(part)) {
      output += text;
    }
    Screen screen;
    for (std::string_view rest = output; !rest.empty();) {
      const std::string_view piece = rest.substr(0, *rc::gen::inRange(1, 6));
      screen.draw(piece);
      rest.remove_prefix(piece.size());
    }
    RC_ASSERT(screen.text() == screen_after(output));
  });
}

}  // namespace
}  // namespace reprise::guest
