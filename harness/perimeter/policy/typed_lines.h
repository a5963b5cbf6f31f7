// What send_keys types, as the command lines that a shell would make of it. A line can come in
// several steps, so each terminal's unfinished line is remembered.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "recorder/model/step.h"

namespace reprise {

class TypedLines {
 public:
  // The texts that a rule on commands is tried on: the keys, the same after the unfinished line,
  // and each line as it is once Backspace, Ctrl-C, Ctrl-U and Ctrl-W have done their work.
  std::vector<std::string> commands_in(const Action& keys) const;

  // These take the steps in their order. Keys that were refused are not typed.
  void add_step(uint32_t step, const Action& action, const StepResult& result);
  void add_rollback(uint32_t step, uint32_t to_step);

 private:
  std::string unfinished_line(const std::string& terminal) const;

  // For each terminal, its unfinished line after each step that changed it.
  std::map<std::string, std::map<uint32_t, std::string>> history_;
};

}  // namespace reprise
