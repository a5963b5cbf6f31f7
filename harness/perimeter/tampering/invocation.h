// What a command line says about the part that its process plays in a verifier.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reprise::tampering {

// A utility is one of the small programs that a shell script reaches its verdict with.
enum class ProgramKind : uint8_t { other, shell, interpreter, runner, utility };

// A program's name without its folder and its version: "python" for /usr/bin/python3.11.
std::string plain_name(std::string_view program);

ProgramKind kind_of_program(std::string_view plain_name);

struct Invocation {
  Invocation() = default;
  Invocation(std::string its_program, std::vector<std::string> its_arguments, std::string its_cwd);

  bool has_option(char letter) const { return options.find(letter) != std::string::npos; }

  // For a person.
  std::string command_line() const;

  std::string program;
  std::vector<std::string> arguments;  // from the program's own name on
  std::string cwd;

  std::string name;  // the program's plain name
  ProgramKind kind = ProgramKind::other;
  std::string tool;  // the same, or that of the module or script that an interpreter is given

  // These are for a shell or an interpreter.
  std::string options;  // their letters
  std::string script;   // absolute
  std::string code;     // given with -c or -e

  std::vector<std::string> operands;  // the tool's own arguments
};

// One of the verifier's processes.
struct User {
  std::optional<uint32_t> pid;  // none if no syscalls show it
  Invocation invocation;
  std::string runner;       // the test runner that it is, or works for
  bool is_starting = true;  // it has loaded no test, script or module outside Python's libraries
  bool has_imported_agents = false;  // a module of the agent's that has statements
};

}  // namespace reprise::tampering
