// The daemon's side of a terminal that lasts. emulator.h says what the two sides tell each other.
#pragma once

#include <string>

#include "harness/guest/streams.h"

namespace reprise::guest {

class Keyboard {
 public:
  // The streams are those of the emulator's job.
  Keyboard(std::string terminal, InputStream& requests, OutputStream& answers)
      : terminal_(std::move(terminal)), requests_(requests), answers_(answers) {}

  const std::string& terminal() const { return terminal_; }

  void send(std::string_view keys, GuestNs wait);

  // Takes in what the emulator has written.
  void listen();

  // Whether it has answered the last `send`.
  bool has_answer() const { return answers_owed_ == 0; }

  // These two are the latest that it has told.
  Output screen() const;
  uint64_t untyped_bytes() const;

 private:
  std::string terminal_;
  InputStream& requests_;
  OutputStream& answers_;
  size_t answers_owed_ = 0;  // more than one after a wait was cancelled
  std::string answer_;       // it may be incomplete
  bool answer_is_whole_ = false;
};

}  // namespace reprise::guest
