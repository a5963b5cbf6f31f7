#include "harness/host/interrupt.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<int> noted_signal = 0;
std::atomic<int> wake_up = -1;  // readable once a signal is noted, for every thread that waits

void note_signal(int number) {
  noted_signal = number;
  ::eventfd_write(wake_up, 1);
}

}  // namespace

void catch_interrupts() {
  if (wake_up < 0) wake_up = checked(::eventfd(0, EFD_CLOEXEC), "make an event");
  struct sigaction action = {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  // nohup ignores SIGHUP for us, and means it.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);
}

int interrupt_signal() {
  return noted_signal;
}

bool wait_for_input(int descriptor, std::chrono::steady_clock::time_point deadline) {
  while (true) {
    if (noted_signal != 0) throw Interrupted();
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    std::array<pollfd, 2> watched{{{descriptor, POLLIN, 0}, {wake_up, POLLIN, 0}}};
    const int ready = ::poll(watched.data(), watched.size(),
                             static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX)));
    if (ready < 0 && errno == EINTR) continue;
    checked(ready, "wait for input");
    if (watched[0].revents != 0) return true;
    if (left.count() <= 0) return false;
  }
}

void sleep_until(std::chrono::steady_clock::time_point deadline) {
  wait_for_input(-1, deadline);
}

}  // namespace reprise
