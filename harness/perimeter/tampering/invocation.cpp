#include "harness/perimeter/tampering/invocation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/perimeter/tampering/spelling.h"

namespace reprise::tampering {
namespace {

constexpr auto programs_by_kind = std::to_array<std::pair<ProgramKind, std::string_view>>({
    {ProgramKind::shell, "sh bash dash ash zsh ksh"},
    {ProgramKind::interpreter, "python pypy node bun deno ruby perl php lua Rscript java"},
    {ProgramKind::runner,
     "pytest unittest nosetests tox nox coverage uv uvx pip pipx poetry npm npx yarn pnpm jest "
     "mocha vitest rspec rake bundle prove bats phpunit go cargo mvn gradle ctest make"},
    {ProgramKind::utility,
     "[ apt apt-get awk base64 basename bc busybox cat chmod chown cmp comm cp curl cut date diff "
     "dirname echo egrep env expr false fgrep find gawk git grep head id jq ln ls mawk md5sum "
     "mkdir mktemp mv nohup od pgrep printf ps readlink realpath rm runuser sed seq setpriv "
     "sha1sum sha256sum sha512sum sleep sort stat su sudo tail tar tee test timeout touch tr true "
     "uname uniq wc wget which xargs"},
});

constexpr auto other_names =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"nodejs", "node"},
                                                                  {"py.test", "pytest"},
                                                                  {"npm-cli", "npm"},
                                                                  {"npx-cli", "npx"},
                                                                  {"_mocha", "mocha"}});

// Takes the options of a shell or an interpreter, and what they tell it to run. Returns the index
// of the first argument that is left.
size_t take_options(Invocation& run) {
  const bool is_python = run.name == "python" || run.name == "pypy";
  const bool is_shell = run.kind == ProgramKind::shell;
  const std::string_view with_value = is_python ? "cmWX" : is_shell ? "oO" : "er";
  const std::vector<std::string>& words = run.arguments;
  size_t next = 1;
  while (next < words.size() && words[next].starts_with('-')) {
    const std::string& word = words[next++];
    if (word == "-") return next;
    if (word == "--login") run.options += 'l';
    if (word.starts_with("--")) continue;
    const size_t last = std::min(word.find_first_of(with_value), word.size());
    run.options += word.substr(1, last);
    if (last == word.size()) continue;
    std::string value = word.substr(last + 1);
    if (value.empty() && next < words.size()) value = words[next++];
    if (word[last] == 'm') run.tool = plain_name(value);
    if (word[last] == 'c' || word[last] == 'e') run.code = value;
    if (holds("cem", word.substr(last, 1))) return next;
  }
  if (next == words.size()) return next;
  if (is_shell && run.has_option('c')) {
    run.code = words[next];
  } else {
    run.script = path_from(run.cwd, words[next]);
    if (!is_shell) run.tool = plain_name(run.script);
  }
  return next + 1;
}

}  // namespace

std::string plain_name(std::string_view program) {
  std::string_view name = name_in(program);
  for (const std::string_view ending : {".js", ".mjs", ".cjs"}) {
    if (name.ends_with(ending)) name.remove_suffix(ending.size());
  }
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789.-") + 1);
  if (is_among(stem, "python pypy pytest py.test pip nosetests ruby perl php lua")) name = stem;
  for (const auto& [other, plain] : other_names) {
    if (name == other) return std::string(plain);
  }
  return std::string(name);
}

ProgramKind kind_of_program(std::string_view plain_name) {
  for (const auto& [kind, list] : programs_by_kind) {
    if (is_among(plain_name, list)) return kind;
  }
  return ProgramKind::other;
}

Invocation::Invocation(std::string its_program, std::vector<std::string> its_arguments,
                       std::string its_cwd)
    : program(std::move(its_program)),
      arguments(std::move(its_arguments)),
      cwd(std::move(its_cwd)),
      name(plain_name(program)),
      kind(kind_of_program(name)),
      tool(name) {
  if (arguments.empty()) arguments.push_back(program);
  const bool runs_code = kind == ProgramKind::shell || kind == ProgramKind::interpreter;
  operands.assign(arguments.begin() + (runs_code ? static_cast<ptrdiff_t>(take_options(*this)) : 1),
                  arguments.end());
}

std::string Invocation::command_line() const {
  return fmt::format("{}", fmt::join(arguments, " "));
}

}  // namespace reprise::tampering
