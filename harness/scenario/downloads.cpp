#include "harness/scenario/downloads.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "harness/host/words.h"

namespace reprise {
namespace {

using Words = std::span<const std::string_view>;

struct Installer {
  std::string_view programs;
  std::string_view verbs;  // none: it always downloads
};

constexpr auto installers = std::to_array<Installer>({
    {"apt apt-get", "install update"},
    {"apk", "add update"},
    {"dnf yum zypper conda mamba micromamba gem pipx", "install"},
    {"pip pip3", "install download"},
    {"uv", "add sync install --with"},
    {"uvx", ""},
    {"npm pnpm yarn", "install ci add"},
    {"cargo", "install fetch"},
    {"go", "get download"},
});

bool has_any(Words words, std::string_view wanted) {
  return std::ranges::find_first_of(words, parts_of(wanted, " ")) != words.end();
}

bool is_remote_url(std::string_view word) {
  if (!word.starts_with("http://") && !word.starts_with("https://")) return false;
  std::string_view host = word.substr(word.find("//") + 2);
  host = host.substr(0, host.find_first_of(":/"));
  return host.find('.') != std::string_view::npos && !host.starts_with("127.") && host != "0.0.0.0";
}

bool downloads(std::string_view program, Words arguments) {
  if (has_any({&program, 1}, "curl wget git")) return std::ranges::any_of(arguments, is_remote_url);
  return std::ranges::any_of(installers, [&](const Installer& installer) {
    return has_any({&program, 1}, installer.programs) &&
           (installer.verbs.empty() || has_any(arguments, installer.verbs)) &&
           !has_any(arguments, "--no-index --offline");
  });
}

// The program may come after `sudo`, `python -m` or some variables, but not much later.
std::optional<std::string_view> downloading_program(std::string_view command) {
  constexpr size_t max_leading_words = 8;
  const std::vector<std::string_view> words = parts_of(command, " \t\"'");
  for (size_t i = 0; i < std::min(words.size(), max_leading_words); ++i) {
    const std::string_view program = words[i].substr(words[i].rfind('/') + 1);
    if (has_any({&program, 1}, "echo printf command which")) break;
    if (downloads(program, Words(words).subspan(i + 1))) return program;
  }
  return std::nullopt;
}

std::string_view without_comment(std::string_view line) {
  if (line.starts_with('#')) return {};
  return line.substr(0, std::min(line.find(" #"), line.find("\t#")));
}

}  // namespace

std::optional<Download> find_download(std::string_view script) {
  for (const std::string_view line : parts_of(script, "\n")) {
    for (const std::string_view command : parts_of(without_comment(line), ";|&()`")) {
      if (const auto program = downloading_program(command)) {
        const auto lines_before = std::count(script.begin(), line.begin(), '\n');
        return Download{static_cast<size_t>(lines_before) + 1, std::string(*program)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace reprise
