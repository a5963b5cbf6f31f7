// The line that shows how far a pool has come.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace reprise {

struct BatchProgress {
  uint64_t total = 0;
  uint64_t done = 0;
  uint64_t done_here = 0;  // of those, since this pool began
  uint64_t running = 0;
  uint64_t errors = 0;
  std::chrono::duration<double> elapsed{};
};

// "[#####---------------] 30/120, 4 running, 1 error, 12m 05s left"
std::string progress_line(const BatchProgress& progress);

}  // namespace reprise
