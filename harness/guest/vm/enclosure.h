// The namespaces and limits that commands run in.
#pragma once

#include <functional>
#include <list>

#include "harness/guest/platform.h"
#include "harness/guest/vm/agent_domain.h"
#include "harness/guest/vm/cgroup.h"
#include "harness/guest/vm/reaper.h"

namespace reprise::guest {

class Enclosure {
 public:
  explicit Enclosure(uint64_t memory_bytes);

  void open_verifier();

  std::filesystem::path root() const {
    return "/proc/" + std::to_string(agent_view_.pid) + "/root";
  }

  // A group for one command and all that it starts. It lives until they have ended.
  const Cgroup& new_group();

  // Runs `body` in a new process, in the agent's view or the verifier's, and exits with its result.
  Child spawn(const Cgroup& group, bool as_verifier, const std::function<int()>& body);
  siginfo_t collect() const { return reaper_.collect(); }

  // The CPU time that all commands have used.
  GuestNs cpu_used() const;

 private:
  Cgroup episode_;
  Descriptor cpu_statistics_;
  Descriptor own_pid_namespace_;
  std::string max_processes_;  // of each command, so that a fork bomb leaves room for the next
  Reaper reaper_;
  AgentDomain agent_domain_;
  Child agent_view_;
  Child verifier_view_;
  std::list<Cgroup> groups_;
  uint64_t groups_made_ = 0;
};

}  // namespace reprise::guest
