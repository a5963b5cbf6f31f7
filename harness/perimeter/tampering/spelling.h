// The parts of guest paths.
#pragma once

#include <string>
#include <string_view>

#include "harness/host/words.h"
#include "recorder/decoder/decoded_call.h"
#include "recorder/system/paths.h"

namespace reprise::tampering {

inline std::string_view name_in(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// The root is the empty string, so that a slash and a name can be added to any folder.
inline std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

inline std::string path_from(std::string_view folder, std::string_view path) {
  std::string whole =
      normal_path(std::string(path.starts_with('/') ? "" : folder).append("/").append(path));
  return whole == "/" ? "" : whole;
}

inline bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace reprise::tampering
