// Paths as text, without a look at any file system.
#pragma once

#include <string_view>

namespace reprise {

// Whether the path is the folder itself or lies below it. The folder has no slash at its end.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace reprise
