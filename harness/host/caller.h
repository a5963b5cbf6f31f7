// Whoever waits for a piece of work. They are told how it goes, and can cancel it.
#pragma once

#include <functional>
#include <string_view>

#include "harness/host/cancellation.h"

namespace reprise {

struct Step;

struct Caller {
  // Something that should stay on the screen: slow work that begins, or a warning.
  std::function<void(std::string_view)> note = [](std::string_view) {};
  // How far that work has come. Each replaces the last, and only a terminal shows it.
  std::function<void(std::string_view)> progress = [](std::string_view) {};
  // Each new step of an episode, once it is in the trace.
  std::function<void(const Step&)> step_ended = [](const Step&) {};
  Cancellation cancellation;
};

}  // namespace reprise
