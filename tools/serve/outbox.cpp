#include "tools/serve/outbox.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <string_view>

namespace reprise {

void Outbox::send(std::string line) {
  if (broken_) return;
  waiting_bytes_ += line.size();
  lines_.push_back(std::move(line));
  flush();
}

// A descriptor that is ready takes PIPE_BUF bytes without blocking. O_NONBLOCK would do too, but it
// would change standard output for all who share it.
void Outbox::flush() {
  pollfd peer{descriptor_, POLLOUT, 0};
  while (::poll(&peer, 1, 0) > 0) {
    broken_ = peer.revents != POLLOUT;
    if (broken_ || lines_.empty()) break;
    const auto piece = std::string_view(lines_.front()).substr(written_bytes_, PIPE_BUF);
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, piece.data(), piece.size()));
    if (count < 0) {
      broken_ = errno != EAGAIN;
      break;
    }
    waiting_bytes_ -= count;
    written_bytes_ += count;
    if (written_bytes_ == lines_.front().size()) {
      lines_.pop_front();
      written_bytes_ = 0;
    }
  }
  if (broken_) {
    lines_.clear();
    waiting_bytes_ = 0;
  }
}

}  // namespace reprise
