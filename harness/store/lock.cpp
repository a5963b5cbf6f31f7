#include "harness/store/lock.h"

#include <sys/file.h>

#include "recorder/system/errors.h"

namespace reprise {

bool try_lock(const Descriptor& file) {
  const int result = ::flock(file.get(), LOCK_EX | LOCK_NB);
  if (result < 0 && errno == EWOULDBLOCK) return false;
  checked(result, "lock a file in the store");
  return true;
}

// A blocking flock could not be cancelled.
void wait_for_lock(const Descriptor& file, const Cancellation& cancellation) {
  constexpr std::chrono::milliseconds pause{50};
  while (!try_lock(file)) cancellation.sleep_until(std::chrono::steady_clock::now() + pause);
}

}  // namespace reprise
