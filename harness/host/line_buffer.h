// Lines from a descriptor, for a reader that cannot block until one is whole.
#pragma once

#include <optional>
#include <string>

#include "recorder/model/action.h"

namespace reprise {

// Room for the largest file in base64.
inline constexpr uint64_t max_line_bytes = 2 * max_file_bytes;

class LineBuffer {
 public:
  explicit LineBuffer(uint64_t max_bytes = max_line_bytes) : max_bytes_(max_bytes) {}

  // Reads once, from a descriptor that is ready. A line past the limit is an InputError. All of
  // that line is dropped, and the lines after it can still be taken.
  void fill(int descriptor);

  // No more will come, so a last line needs no line feed.
  void end() { ended_ = true; }
  bool ended() const { return ended_; }

  // The next whole line that is not blank.
  std::optional<std::string> take();

  // Of the line last taken, from 1.
  size_t line_number() const { return line_number_; }

 private:
  uint64_t max_bytes_;
  std::string bytes_;
  size_t searched_bytes_ = 0;
  size_t line_number_ = 0;
  bool dropping_ = false;  // the rest of a line that is too long
  bool ended_ = false;
};

}  // namespace reprise
