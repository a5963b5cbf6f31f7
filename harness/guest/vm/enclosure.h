// The namespaces and limits that commands run in.
#pragma once

#include <functional>
#include <list>

#include "harness/guest/platform.h"
#include "harness/guest/vm/agent_domain.h"
#include "harness/guest/vm/cgroup.h"
#include "harness/guest/vm/reaper.h"

namespace reprise::guest {

// A process that the daemon has forked itself.
struct Forked {
  pid_t pid = 0;
  Descriptor handle;  // a pidfd
};

class Enclosure {
 public:
  explicit Enclosure(uint64_t memory_bytes);

  void open_verifier();

  std::filesystem::path root() const {
    return "/proc/" + std::to_string(agent_view_.pid) + "/root";
  }

  // Runs `body` in a new process, in the agent's view or the verifier's, and exits with its result.
  // It gets a cgroup of its own, for all that it starts.
  std::unique_ptr<Child> spawn(bool as_verifier, const std::function<int()>& body);

  const Reaper& reaper() const { return reaper_; }

  // The CPU time that all commands have used.
  GuestNs cpu_used() const;

 private:
  std::shared_ptr<const Cgroup> new_group();

  Cgroup episode_;
  Descriptor cpu_statistics_;
  Descriptor own_pid_namespace_;
  std::string max_processes_;  // of each job, so that a fork bomb leaves room for the next
  Reaper reaper_;
  AgentDomain agent_domain_;
  Forked agent_view_;
  Forked verifier_view_;
  std::list<std::shared_ptr<const Cgroup>> groups_;  // each stays while it has a process or a job
  uint64_t groups_made_ = 0;
};

}  // namespace reprise::guest
