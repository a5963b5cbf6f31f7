// The parts of guest paths, and lists of words.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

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

// Leaves out the empty parts.
inline std::vector<std::string_view> parts_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t size = std::min(text.find_first_of(separators), text.size());
    if (size > 0) parts.push_back(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return parts;
}

// The list has one space between each two words.
inline bool is_among(std::string_view word, std::string_view list) {
  if (word.empty() || holds(word, " ")) return false;
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

}  // namespace reprise::tampering
