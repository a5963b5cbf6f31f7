#include <doctest/doctest.h>

#include "harness/agents/script_agent.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

std::string error_of(std::string_view script) {
  try {
    parse_script(script, "s.jsonl");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST_CASE("a script's keys become an action's fields") {
  const std::vector<Action> actions = parse_script(
      R"({"command": "sort", "stdin": "b\u0000", "cwd": "/tmp", "env": {"A": "1"}, "user": "nobody", "timeout_sec": 0.5, "intent": "why"}
{"tool": "write_file", "path": "a", "content_base64": "/wA=", "cwd": null}
{"command": "", "timeout_sec": 1e-12}
{"tool": "list_ports"})",
      "s");
  const std::vector<Action> expected{
      {.command = "sort",
       .input = {"b\0", 2},
       .cwd = "/tmp",
       .env = {{"A", "1"}},
       .user = "nobody",
       .timeout = GuestNs{500'000'000},
       .intent = "why"},
      {.tool = Tool::write_file, .path = "a", .input = {"\xff\0", 2}},
      {.timeout = GuestNs{1}},
      {.tool = Tool::list_ports}};
  CHECK(actions == expected);
}

TEST_CASE("line ends, a byte order mark and blank lines change nothing") {
  const std::vector<Action> expected{{.command = "a"}, {.command = "b"}};
  for (const std::string end : {"\n", "\r\n", "\r", "\n\n \t\n"}) {
    const std::string lines = R"({"command": "a"})" + end + R"({"command": "b"})";
    CHECK(parse_script(lines, "s") == expected);
    CHECK(parse_script(std::string("\xef\xbb\xbf").append(end).append(lines).append(end), "s") ==
          expected);
  }
}

TEST_CASE("a bad line is named by its number, with the cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"command": "a",})", "not JSON at column 17"},
      {std::string("{\"command\": \"a\"}\0x", 18), "column 17: a NUL byte"},
      {"{\"command\": \"\xe9\"}", "ill-formed UTF-8"},
      {R"("ls")", "an action must be an object"},
      {R"({})", R"(exec needs "command")"},
      {R"({"comand": "a"})", R"(exec has no key "comand"; it takes command, stdin, stdin_base64)"},
      {R"({"tool": "Exec"})", R"(there is no tool "Exec")"},
      {R"({"tool": 1})", R"("tool" must be a string)"},
      {R"({"command": ["a"]})", R"("command" must be a string, but is of type array)"},
      {R"({"command": "a\u0000"})", R"("command" holds a NUL)"},
      {R"({"command": "", "user": "\u0000"})", R"("user" holds a NUL)"},
      {R"({"command": "", "env": {"A": "\u0000"}})", R"(the variable "A" holds a NUL)"},
      {R"({"command": "", "env": {"A=": ""}})", "has no ="},
      {R"({"command": "", "env": {"A": 1}})", R"(the variable "A" must be a string)"},
      {R"({"command": "", "timeout_sec": 0})", "must be above 0"},
      {R"({"command": "", "timeout_sec": 4e7})", "at most 31536000"},
      {R"({"command": "", "timeout_sec": 1e999})", "overflow"},
      {R"({"command": "", "timeout_sec": "5"})", "must be a number"},
      {R"({"command": "", "stdin": "", "stdin_base64": ""})", "not both"},
      {R"({"command": "", "stdin_base64": "!"})", "is not base64"},
      {R"({"tool": "read_file", "path": ""})", R"("path" is empty)"},
      {R"({"tool": "write_file", "path": "a"})", R"(write_file needs "content")"},
      {R"({"command": ")" + std::string(max_command_bytes + 1, 'x') + "\"}", "past the limit"},
      {std::string(100'000, '['), "nested deeper than 100"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string error = error_of("{\"command\": \"\"}\r\n\r\n" + line);
    INFO(error);
    CHECK(error.starts_with("s.jsonl: line 3: "));
    CHECK(error.find(cause) != std::string::npos);
  }
  CHECK(error_of("\xff\xfe{") == "s.jsonl: is in UTF-16; save it as UTF-8");
}

TEST_CASE("brackets inside a string are not nesting") {
  const std::string brackets(1'000'000, '[');
  CHECK(parse_script(R"({"command": "\")" + brackets + "\"}", "s").at(0).command == '"' + brackets);
}

TEST_CASE("an agent that cannot run is refused when it is made") {
  CHECK_THROWS_AS(make_agent({.specification = "orcale"}), InputError);
  CHECK_THROWS_AS(make_agent({.specification = "oracle"}), InputError);
  CHECK_THROWS_AS(make_agent({.specification = "script:"}), InputError);
  CHECK_THROWS_AS(make_agent({.specification = "noop", .options = {{"a", "b"}}}), InputError);
}

}  // namespace
}  // namespace reprise
