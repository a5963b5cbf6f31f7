#include "replay/inspect/paced_console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "harness/host/cancellation.h"
#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

using namespace std::chrono_literals;

// Turns follow each other closely after a key or some output, and draw apart when all is quiet.
constexpr std::chrono::nanoseconds shortest_pause = 5ms;
constexpr std::chrono::nanoseconds longest_pause = 100ms;
constexpr std::chrono::nanoseconds longest_lag = 300ms;

// The terminal is gone, and SIGHUP need not have come our way. What was recorded is still sealed.
void hang_up() {
  if (cancelling_signal() == 0) std::raise(SIGTERM);
}

// An interrupt only ends the wait: the guest's next request cancels the session.
std::string read_keys(const Cancellation& cancellation, Deadline deadline) {
  try {
    if (!cancellation.wait_for_input(STDIN_FILENO, deadline)) return "";
  } catch (const Interrupted&) {
    return "";
  }
  std::array<char, 4 * kib> keys;
  const ssize_t count = ::read(STDIN_FILENO, keys.data(), keys.size());
  if (count > 0) return {keys.data(), static_cast<size_t>(count)};
  hang_up();
  return "";
}

winsize screen_size() {
  winsize size{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  return size.ws_row != 0 && size.ws_col != 0 ? size : winsize{.ws_row = 24, .ws_col = 80};
}

}  // namespace

Typing PacedConsole::next(const StepResult& session) {
  if (!raw_) {
    raw_.emplace();
    reached_ = Clock::now();
  }
  if (session.out.kept.size() >= max_file_bytes) {
    throw HostError(fmt::format("the session has written {} MiB, which is the most that one can",
                                max_file_bytes / mib));
  }
  pause_ =
      show(session.out) ? shortest_pause : std::clamp(2 * pause_, shortest_pause, longest_pause);
  const GuestNs passed = session.duration - std::exchange(duration_, session.duration);
  reached_ += std::chrono::nanoseconds(std::min<uint64_t>(passed.count, longest_lag.count()));

  std::string keys = read_keys(cancellation_, reached_ + pause_);
  if (!keys.empty()) pause_ = {};
  const Clock::time_point now = Clock::now();
  reached_ = std::clamp(reached_, now - longest_lag, now);
  const winsize size = screen_size();
  return {.keys = std::move(keys),
          .rows = size.ws_row,
          .columns = size.ws_col,
          .pass = {static_cast<uint64_t>((now - reached_).count())}};
}

void PacedConsole::close(const StepResult& session) {
  show(session.out);
  raw_.reset();
}

bool PacedConsole::show(const Output& output) {
  if (output.kept.size() <= shown_bytes_) return false;
  const std::string_view news = std::string_view(output.kept).substr(shown_bytes_);
  shown_bytes_ = output.kept.size();
  try {
    write_all(STDOUT_FILENO, filter_.pass(news));
  } catch (const HostError&) {
    hang_up();
  }
  return true;
}

}  // namespace reprise
