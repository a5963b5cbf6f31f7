// A person at standard input and output.
//
// Left to itself, a guest skips idle time. Here it gets only the time that has passed on the host,
// and the host sleeps in between. A guest that computes is slower than that and falls behind; it
// does not make up for it afterwards, or the next `sleep` would be over at once.
#pragma once

#include <chrono>
#include <optional>

#include "harness/episode/console.h"
#include "harness/host/cancellation.h"
#include "replay/inspect/raw_terminal.h"
#include "replay/inspect/screen_filter.h"

namespace reprise {

class PacedConsole final : public Console {
 public:
  explicit PacedConsole(Cancellation cancellation) : cancellation_(std::move(cancellation)) {}

  Typing next(const StepResult& session) override;
  void close(const StepResult& session) override;

 private:
  using Clock = std::chrono::steady_clock;

  bool show(const Output& output);

  Cancellation cancellation_;
  std::optional<RawTerminal> raw_;  // from the first turn to the last
  ScreenFilter filter_;
  size_t shown_bytes_ = 0;
  GuestNs duration_;
  Clock::time_point reached_;  // the host's time that the guest has caught up with
  Clock::duration pause_{};
};

}  // namespace reprise
