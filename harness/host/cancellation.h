// A request to wind up, and waits that give way to it.
#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>

namespace reprise {

using Deadline = std::chrono::steady_clock::time_point;

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

// Copies share one state, so whoever holds one can cancel the work that holds another.
class Cancellation {
 public:
  Cancellation();

  // Any thread may call this, and so may a signal handler. It cannot be taken back.
  void cancel() const noexcept;
  bool is_cancelled() const noexcept;

  // Becomes readable once it is cancelled.
  int descriptor() const;

  // These three throw Interrupted once it is cancelled.
  void check() const;
  void sleep_until(Deadline deadline) const;
  // Whether there is input, or its end, before the deadline.
  bool wait_for_input(int descriptor, Deadline deadline = Deadline::max()) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// From now on the first SIGINT, SIGTERM or SIGHUP cancels this, and a second one kills the process.
// It is for the command line: a library never takes over the process's signals.
void cancel_on_signals(const Cancellation& cancellation);

// The signal that has cancelled it, or 0.
int cancelling_signal();

}  // namespace reprise
