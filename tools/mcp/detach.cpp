#include "tools/mcp/detach.h"

#include <sys/wait.h>
#include <unistd.h>

#include "harness/host/cancellation.h"
#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise {

ExitStatus run_detached(const std::function<ExitStatus(int lifeline)>& work) {
  // Nothing is sent: each side sees the other's end close.
  auto [front, back] = make_socket_pair();
  const pid_t child = checked(::fork(), "start the episode's process");
  if (child == 0) {
    front.close();
    ::setsid();
    return work(back.get());
  }
  back.close();
  const Cancellation signalled;
  cancel_on_signals(signalled);
  try {
    signalled.wait_for_input(front.get());
  } catch (const Interrupted&) {
    front.close();
  }
  int status = 0;
  checked(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "wait for the episode's process");
  if (WIFEXITED(status)) return static_cast<ExitStatus>(WEXITSTATUS(status));
  throw HostError("the episode's process died of signal " + std::to_string(WTERMSIG(status)));
}

}  // namespace reprise
