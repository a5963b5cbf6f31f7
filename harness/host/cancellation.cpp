#include "harness/host/cancellation.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <list>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise {

struct Cancellation::State {
  std::atomic<bool> cancelled = false;
  Descriptor event{checked(::eventfd(0, EFD_CLOEXEC), "make an event")};
};

namespace {

// A signal handler can reach nothing but globals.
std::atomic<int> noted_signal = 0;
std::atomic<const Cancellation*> signals_target = nullptr;

void note_signal(int number) {
  noted_signal = number;
  signals_target.load()->cancel();
}

}  // namespace

Cancellation::Cancellation() : state_(std::make_shared<State>()) {}

void Cancellation::cancel() const noexcept {
  state_->cancelled = true;
  ::eventfd_write(state_->event.get(), 1);
}

bool Cancellation::is_cancelled() const noexcept {
  return state_->cancelled;
}

int Cancellation::descriptor() const {
  return state_->event.get();
}

void Cancellation::check() const {
  if (is_cancelled()) throw Interrupted();
}

void Cancellation::sleep_until(Deadline deadline) const {
  wait_for_input(-1, deadline);
}

bool Cancellation::wait_for_input(int descriptor, Deadline deadline) const {
  while (true) {
    check();
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    std::array<pollfd, 2> watched{{{descriptor, POLLIN, 0}, {state_->event.get(), POLLIN, 0}}};
    const int ready = ::poll(watched.data(), watched.size(),
                             static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX)));
    if (ready < 0 && errno == EINTR) continue;
    checked(ready, "wait for input");
    if (watched[0].revents != 0) return true;
    if (left.count() <= 0) return false;
  }
}

void cancel_on_signals(const Cancellation& cancellation) {
  // A handler may run at any time, so each target lasts as long as the process.
  static auto* const targets = new std::list<Cancellation>;
  signals_target = &targets->emplace_back(cancellation);

  struct sigaction action = {};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  // nohup ignores SIGHUP for us, and means it.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);
}

int cancelling_signal() {
  return noted_signal;
}

}  // namespace reprise
