// Spotting the commands of a shell script that need the internet.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reprise {

struct Download {
  size_t line = 0;  // from 1
  std::string program;
};

// The first one. This reads words, not shell grammar: it serves a warning, and nothing stricter.
std::optional<Download> find_download(std::string_view script);

}  // namespace reprise
