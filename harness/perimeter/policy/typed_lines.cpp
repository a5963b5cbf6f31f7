#include "harness/perimeter/policy/typed_lines.h"

#include <algorithm>
#include <string_view>

namespace reprise {
namespace {

constexpr size_t max_unfinished_bytes = 64 * kib;
constexpr int refused_exit_code = 126;

constexpr char ctrl_c = '\x03';
constexpr char ctrl_u = '\x15';
constexpr char ctrl_w = '\x17';
constexpr char escape_key = '\x1b';
constexpr char backspace_key = '\x7f';

bool is_enter(char key) {
  return key == '\r' || key == '\n';
}

// Whether a shell asks for more after such a line, and does not run it yet.
bool is_continued(std::string_view line) {
  if (line.ends_with('\\')) return true;
  line = line.substr(0, line.find_last_not_of(' ') + 1);
  return line.ends_with('|') || line.ends_with("&&");
}

void erase_character(std::string& line) {
  const auto continues_utf8 = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (!line.empty() && continues_utf8(line.back())) line.pop_back();
  if (!line.empty()) line.pop_back();
}

// What follows Escape in the codes of the arrows and of a paste.
void skip_control_sequence(std::string_view& keys) {
  if (!keys.starts_with('[')) return;
  const size_t last = std::min(keys.find_first_not_of("0123456789;", 1), keys.size() - 1);
  keys.remove_prefix(last + 1);
}

// The last of them is unfinished, and may be empty. The cursor is taken to stay at a line's end.
std::vector<std::string> edited_lines(std::string unfinished, std::string_view keys) {
  std::vector<std::string> lines{std::move(unfinished)};
  while (!keys.empty()) {
    const char key = keys.front();
    keys.remove_prefix(1);
    std::string& line = lines.back();
    if (is_enter(key)) {
      line.erase(line.find_last_not_of(' ') + 1);
      if (line.ends_with('\\')) {
        line.pop_back();
      } else if (!line.empty() && !is_continued(line)) {
        lines.emplace_back();
      }
    } else if (key == backspace_key || key == '\b') {
      erase_character(line);
    } else if (key == ctrl_c || key == ctrl_u) {
      line.clear();
    } else if (key == ctrl_w) {
      line.erase(line.find_last_not_of(' ') + 1);
      line.erase(line.find_last_of(' ') + 1);
    } else if (key == escape_key) {
      skip_control_sequence(keys);
    } else if (static_cast<unsigned char>(key) >= ' ' || key == '\t') {
      line += key;
    }
  }
  return lines;
}

}  // namespace

std::vector<std::string> TypedLines::commands_in(const Action& keys) const {
  std::string typed = keys.command;
  if (typed.empty()) return {};
  std::ranges::replace(typed, '\r', '\n');
  // The line was judged when it was typed. To run it or to drop it does not count again.
  std::string before = unfinished_line(keys.terminal);
  if (typed[0] == ctrl_c || typed[0] == ctrl_u || (is_enter(typed[0]) && !is_continued(before))) {
    before.clear();
  }
  std::vector<std::string> commands = edited_lines(before, typed);
  if (commands.back().empty()) commands.pop_back();
  if (!before.empty()) commands.push_back(before + typed);
  commands.push_back(std::move(typed));
  return commands;
}

void TypedLines::add_step(uint32_t step, const Action& action, const StepResult& result) {
  if (action.tool != Tool::send_keys || action.command.empty()) return;
  if (result.exit_code == refused_exit_code && result.out.size_bytes == 0) return;
  const std::string line = edited_lines(unfinished_line(action.terminal), action.command).back();
  history_[action.terminal][step] =
      line.substr(line.size() - std::min(line.size(), max_unfinished_bytes));
}

void TypedLines::add_rollback(uint32_t step, uint32_t to_step) {
  for (auto& [terminal, lines] : history_) {
    const auto later = lines.upper_bound(to_step);
    lines[step] = later == lines.begin() ? "" : std::prev(later)->second;
  }
}

std::string TypedLines::unfinished_line(const std::string& terminal) const {
  const auto found = history_.find(terminal);
  return found == history_.end() ? "" : found->second.rbegin()->second;
}

}  // namespace reprise
