#include "harness/host/line_buffer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "recorder/system/errors.h"

namespace reprise {

void LineBuffer::fill(int descriptor) {
  std::array<char, 64 * kib> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor, buffer.data(), buffer.size()));
  // A socket whose peer died with input unread gives an error where a pipe gives its end.
  if (count <= 0) {
    end();
    return;
  }
  std::string_view fresh(buffer.data(), count);
  if (dropping_) {
    const size_t line_end = fresh.find('\n');
    if (line_end == std::string_view::npos) return;
    fresh.remove_prefix(line_end + 1);
    dropping_ = false;
  }
  bytes_.append(fresh);
  if (bytes_.size() <= max_bytes_) return;
  const size_t length = std::min(bytes_.find('\n', searched_bytes_), bytes_.size());
  if (length <= max_bytes_) return;
  dropping_ = length == bytes_.size();
  bytes_.erase(0, length + 1);
  bytes_.shrink_to_fit();
  searched_bytes_ = 0;
  ++line_number_;
  throw InputError(fmt::format("a line is longer than {} bytes", max_bytes_));
}

std::optional<std::string> LineBuffer::take() {
  while (!bytes_.empty()) {
    const size_t length = std::min(bytes_.find('\n', searched_bytes_), bytes_.size());
    searched_bytes_ = length;
    if (length == bytes_.size() && !ended_) break;
    std::string line = bytes_.substr(0, length);
    bytes_.erase(0, length + 1);
    searched_bytes_ = 0;
    ++line_number_;
    if (line.find_first_not_of(" \t\r") != std::string::npos) return line;
  }
  return std::nullopt;
}

}  // namespace reprise
