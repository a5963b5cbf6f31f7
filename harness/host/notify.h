// How the harness tells a person what it is doing.
#pragma once

#include <functional>
#include <string_view>

namespace reprise {

struct Notify {
  // Something that should stay on the screen: slow work that begins, or a warning.
  std::function<void(std::string_view)> note = [](std::string_view) {};
  // How far that work has come. Each replaces the last, and only a terminal shows it.
  std::function<void(std::string_view)> progress = [](std::string_view) {};
};

}  // namespace reprise
