#include "harness/perimeter/tampering/shell_script.h"

#include <utility>

#include "harness/perimeter/tampering/spelling.h"

namespace reprise::tampering {
namespace {

constexpr size_t max_substitution_depth = 16;

class ScriptReader {
 public:
  ScriptReader(std::string_view& text, std::vector<Words>& commands, size_t depth)
      : text_(text), commands_(commands), depth_(depth) {}

  void read_until(char closer) {
    for (size_t open_brackets = 0; !text_.empty();) {
      const char next = take();
      if (next == closer && open_brackets == 0) break;
      if (next == '(') ++open_brackets;
      if (next == ')' && open_brackets > 0) --open_brackets;
      read_outside_quotes(next);
    }
    end_command();
  }

 private:
  enum class Target : uint8_t { argument, redirection, here_document };

  char take() {
    const char next = text_.front();
    text_.remove_prefix(1);
    return next;
  }

  // Leaves the character that it stops at.
  std::string_view take_before(char end) {
    const std::string_view taken = text_.substr(0, text_.find(end));
    text_.remove_prefix(taken.size());
    return taken;
  }

  void read_outside_quotes(char next) {
    if (next == '#' && word_.empty()) {
      take_before('\n');
    } else if (next == '\'') {
      word_ += take_before('\'');
      if (!text_.empty()) take();
    } else if (next == '"') {
      while (!text_.empty() && (next = take()) != '"') read_in_word(next);
    } else if (next == '<' || next == '>') {
      begin_redirection(next);
    } else if (next == ' ' || next == '\t' || next == '\r') {
      end_word();
    } else if (holds(";&|()\n", {&next, 1})) {
      end_command();
      if (next == '\n') skip_here_documents();
    } else {
      read_in_word(next);
    }
  }

  void read_in_word(char next) {
    const bool opens = next == '`' || (next == '$' && text_.starts_with('('));
    if (opens && depth_ < max_substitution_depth) {
      if (next == '$') take();
      const size_t count = commands_.size();
      ScriptReader(text_, commands_, depth_ + 1).read_until(next == '`' ? '`' : ')');
      const bool is_own_folder = commands_.size() > count && commands_[count][0] == "dirname";
      word_ += is_own_folder ? "${0%/*}" : "$?";
    } else if (next == '\\' && !text_.empty()) {
      if (const char escaped = take(); escaped != '\n') word_ += escaped;
    } else {
      word_ += next;
    }
  }

  void begin_redirection(char first) {
    if (word_.find_first_not_of("0123456789") == std::string::npos) word_.clear();
    end_word();
    const size_t size = std::min(text_.find_first_not_of("<>&|-"), text_.size());
    const std::string_view rest = text_.substr(0, size);
    text_.remove_prefix(size);
    const bool is_here = first == '<' && (rest == "<" || rest == "<-");
    target_ = is_here ? Target::here_document : Target::redirection;
  }

  void skip_here_documents() {
    for (const std::string& last_line : std::exchange(here_documents_, {})) {
      while (!text_.empty()) {
        const std::vector<std::string_view> words = parts_of(take_before('\n'), "\t\r");
        if (!text_.empty()) take();
        if (words.size() == 1 && words[0] == last_line) break;
      }
    }
  }

  void end_word() {
    if (word_.empty()) return;
    if (target_ == Target::argument) words_.push_back(word_);
    if (target_ == Target::here_document) here_documents_.push_back(word_);
    word_.clear();
    target_ = Target::argument;
  }

  void end_command() {
    end_word();
    target_ = Target::argument;
    if (!words_.empty()) commands_.push_back(std::exchange(words_, {}));
  }

  std::string_view& text_;
  std::vector<Words>& commands_;
  size_t depth_;
  Words words_;
  std::string word_;
  Target target_ = Target::argument;
  std::vector<std::string> here_documents_;  // the lines that end those which are yet to come
};

}  // namespace

std::vector<Words> simple_commands(std::string_view script) {
  std::vector<Words> commands;
  ScriptReader(script, commands, 0).read_until('\0');
  return commands;
}

}  // namespace reprise::tampering
