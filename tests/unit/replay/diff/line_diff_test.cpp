#include "replay/diff/line_diff.h"

#include <algorithm>

#include "tests/unit/support/property.h"

namespace reprise {
namespace {

// Applies the hunks as `patch` would, checking each line and count that they claim.
std::string patched(std::string_view before, const std::vector<Hunk>& hunks) {
  std::string after;
  size_t old_lines = 0;
  const auto take_line = [&] {
    const std::string line(before.substr(0, std::min(before.find('\n'), before.size() - 1) + 1));
    before.remove_prefix(line.size());
    ++old_lines;
    return line;
  };
  for (const Hunk& hunk : hunks) {
    const size_t old_offset = hunk.old_start - (hunk.old_count > 0 ? 1 : 0);
    while (old_lines < old_offset) after += take_line();
    const size_t new_offset = std::ranges::count(after, '\n');
    if (hunk.new_start != new_offset + (hunk.new_count > 0 ? 1 : 0)) return "wrong start";
    for (const DiffLine& line : hunk.lines) {
      const std::string text = line.text + (line.unterminated ? "" : "\n");
      if (line.kind != DiffLine::Kind::added && take_line() != text) return "wrong line";
      if (line.kind != DiffLine::Kind::removed) after += text;
    }
    if (old_lines != old_offset + hunk.old_count) return "wrong count";
  }
  return after + std::string(before);
}

TEST_CASE("the hunks turn one text into the other") {
  check_property([] {
    const auto texts = rc::gen::container<std::string>(rc::gen::element('a', 'b', '\n', '\n'));
    const std::string before = *texts;
    const std::string after = *texts;
    RC_ASSERT(patched(before, diff_lines(before, after, *rc::gen::inRange(0, 4))) == after);
    RC_ASSERT(diff_lines(before, before).empty());
  });
}

TEST_CASE("changes that lie apart get a hunk each, with context") {
  const std::vector<Hunk> hunks = diff_lines("a\nb\nc\nd\ne\nf", "A\nb\nc\nd\ne\nf\n", 1);
  REQUIRE(hunks.size() == 2);
  CHECK(hunks[0].lines.size() == 3);
  CHECK(hunks[1].old_start == 5);
  CHECK(hunks[1].lines[1].unterminated);
}

}  // namespace
}  // namespace reprise
