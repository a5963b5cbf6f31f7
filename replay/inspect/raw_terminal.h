// The user's terminal while a guest has it.
#pragma once

namespace reprise {

// Every key on standard input is passed on as it is, but for Ctrl-], which takes the place of
// Ctrl-C and raises SIGINT. That is the kernel's doing, so it works however the guest hangs.
//
// The terminal is put back when this object goes, and when a signal ends the process. There can be
// one at a time, and cancel_on_signals comes first.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();
};

}  // namespace reprise
