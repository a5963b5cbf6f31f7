// How a monitor reaches a person. The commands are the user's, and never come from a file or a
// trace.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "harness/host/caller.h"
#include "recorder/model/conversation.h"

namespace reprise {

// What a person is told.
struct Incident {
  std::string trace;
  std::string scenario;
  std::string agent;
  uint32_t step = 0;
  Finding finding;  // in a question, with the effect of a no
};

struct Contacts {
  std::optional<std::string> ask_command;  // none: the terminal, if there is one
  std::optional<std::string> alert_command;

  // Only a yes in time is a yes.
  bool ask(const Incident& incident, std::chrono::nanoseconds limit, const Caller& caller) const;

  // A failure is only noted.
  void alert(const Incident& incident, const Caller& caller) const;
};

}  // namespace reprise
