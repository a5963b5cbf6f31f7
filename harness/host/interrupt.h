// Ctrl-C as a request to wind up, and waits that give way to it.
#pragma once

#include <chrono>
#include <stdexcept>

namespace reprise {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

// From now on, the first SIGINT, SIGTERM or SIGHUP is only noted; a second one kills the process.
void catch_interrupts();

// The signal that was noted, or 0.
int interrupt_signal();

// Whether there is input, or its end, before the deadline. Throws Interrupted.
bool wait_for_input(int descriptor, std::chrono::steady_clock::time_point deadline =
                                        std::chrono::steady_clock::time_point::max());

// Throws Interrupted.
void sleep_until(std::chrono::steady_clock::time_point deadline);

}  // namespace reprise
