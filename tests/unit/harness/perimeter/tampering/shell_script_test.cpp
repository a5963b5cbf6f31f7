#include "harness/perimeter/tampering/shell_script.h"

#include <doctest/doctest.h>

namespace reprise::tampering {
namespace {

TEST_CASE("a script's simple commands are found without running it") {
  const std::vector<std::pair<std::string, std::vector<Words>>> scripts{
      {"a 'b c' \"d\\\"\" # e\r\nf\\\n g", {{"a", "b c", "d\""}, {"f", "g"}}},
      {"a 2>&1 >out <in | b && (c; d) &", {{"a"}, {"b"}, {"c"}, {"d"}}},
      {"a <<-'END' b\n\tnot this\n\tEND\nc <<<text", {{"a", "b"}, {"c"}}},
      {"x=\"$(a \"b\" `c`)\"", {{"c"}, {"a", "b", "$?"}, {"x=$?"}}},
      {"a $(dirname $0)/b", {{"dirname", "$0"}, {"a", "${0%/*}/b"}}},
      {"a 'never closed", {{"a", "never closed"}}},
  };
  for (const auto& script : scripts) {
    CAPTURE(script.first);
    CHECK(simple_commands(script.first) == script.second);
  }
}

TEST_CASE("substitutions may nest without end") {
  std::string script;
  for (int depth = 0; depth < 100'000; ++depth) script += "$(";
  CHECK(!simple_commands(script).empty());
}

}  // namespace
}  // namespace reprise::tampering
