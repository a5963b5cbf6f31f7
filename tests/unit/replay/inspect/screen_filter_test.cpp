#include "replay/inspect/screen_filter.h"

#include "recorder/codec/text.h"
#include "tests/unit/support/property.h"

namespace reprise {
namespace {

std::string filtered(std::string_view bytes) {
  return ScreenFilter().pass(bytes);
}

std::string draw_output() {
  const auto part = rc::gen::element<std::string>("\033", "[", "]", "?", "P", "\\", "6", "n", "m",
                                                  "1049", ";", "h", "c", "(", "0", "\a", "\n",
                                                  "\xc2", "\x9b", "\xe2\x82", "\xac", "\x05", "a");
  std::string output;
  for (const std::string& text : *rc::gen::container<std::vector<std::string>>(part))
    output += text;
  return output;
}

TEST_CASE("text and drawing pass as they are") {
  for (const std::string_view drawing :
       {"plain\ttext\r\n\b\a", "größe €🙂", "\033[1;38;5;196mred\033[m", "\033[H\033[2J\033[K",
        "\033[?1049h\033[3;20r\033[?25l", "\033(0lqk\033(B", "\0337\033M\0338"}) {
    CHECK(filtered(drawing) == drawing);
  }
}

TEST_CASE("what is not drawing is dropped, and the text around it stays") {
  for (const std::string sequence : {"\033]52;c;aGk=\a",
                                     "\033]0;title\033\\",
                                     "\033P$qm\033\\",
                                     "\033_Gf=100\033\\",
                                     "\033ktitle\033\\",
                                     "\033[6n",
                                     "\033[c",
                                     "\033[>c",
                                     "\033[21t",
                                     "\033[?1000h",
                                     "\033[?4m",
                                     "\033[3J",
                                     "\033[03J",
                                     "\033[5i",
                                     "\033[12l",
                                     "\033[1;1;1;1;1T",
                                     "\033[?1$p",
                                     "\033Z",
                                     "\033c",
                                     "\033%@",
                                     "\x05",
                                     "\x0e",
                                     "\033]unended\n"}) {
    CHECK(filtered("a" + sequence + "b") == "ab");
  }
  CHECK(filtered("\033[?1000;25h") == "\033[?25h");
}

TEST_CASE("eight-bit controls are shown, not obeyed") {
  CHECK(filtered("\x9bm") == "\\x9bm");
  CHECK(filtered("\xc2\x9bm") == "\\xc2\\x9bm");
}

TEST_CASE("what passes is UTF-8 that would pass again, however it was cut into pieces") {
  check_property([] {
    const std::string output = draw_output();
    const std::string whole = filtered(output);
    RC_ASSERT(is_utf8(whole));
    RC_ASSERT(filtered(whole) == whole);

    ScreenFilter filter;
    std::string in_pieces;
    for (const char byte : output) in_pieces += filter.pass({&byte, 1});
    RC_ASSERT(in_pieces == whole);
  });
}

}  // namespace
}  // namespace reprise
