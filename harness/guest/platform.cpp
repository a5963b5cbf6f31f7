#include "harness/guest/platform.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "recorder/system/errors.h"

namespace reprise::guest {

siginfo_t Platform::collect(const Child& child) {
  siginfo_t status{};
  checked(::waitid(P_PID, child.pid, &status, WEXITED), "collect the command");
  return status;
}

void exit_with(const std::function<int()>& body) {
  constexpr int harness_failed = 125;
  try {
    ::_exit(body());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "reprise: %s\n", error.what());
    ::_exit(harness_failed);
  }
}

}  // namespace reprise::guest
