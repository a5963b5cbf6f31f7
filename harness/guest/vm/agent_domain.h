// Keeps the agent's processes away from the verifier's, with which they share their pids.
//
// A process in a Landlock domain can neither signal nor trace one outside it, nor follow that one's
// links in /proc, which would lead to /tests and the reward. A domain can only be inherited, and
// all of the agent's processes need the same one. So they all descend from one thread.
#pragma once

#include <functional>
#include <future>
#include <semaphore>

namespace reprise::guest {

// The thread never ends, so this must last as long as the daemon.
class AgentDomain {
 public:
  AgentDomain();

  // Runs `work` on the thread, waits for it, and throws what it threw.
  void run(std::function<void()> work);

 private:
  std::packaged_task<void()> work_;
  std::binary_semaphore has_work_{0};
};

}  // namespace reprise::guest
