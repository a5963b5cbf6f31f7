// The first process of a terminal that lasts. It runs a shell on a pseudo-terminal, keeps the
// screen, and types for the daemon. So the screen is part of the machine's state.
//
// A request, on its standard input, is a KeysHeader and the keys. Each gets one answer on its
// standard output, when its wait is over or the next request comes: a line with the number of bytes
// that are still to be typed, the screen, and `end_of_answer`. When the shell exits, the emulator
// writes a last one without that end, and exits with the shell's status.
#pragma once

#include <cstdint>
#include <functional>

#include "recorder/system/guest_time.h"

namespace reprise::guest {

struct KeysHeader {
  uint64_t size_bytes = 0;
  GuestNs wait;
};

inline constexpr char end_of_answer = '\0';

// The first request waits for the shell's prompt, but no longer than this.
inline constexpr GuestNs prompt_patience{5'000'000'000};

// `run_shell` is called in a child that has the terminal.
int run_emulator(const std::function<int()>& run_shell);

}  // namespace reprise::guest
