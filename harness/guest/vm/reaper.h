// Process 1 of the commands' PID namespace. It is each command's parent, as the daemon is in a
// container, and tells the daemon how the command ended.
#pragma once

#include "harness/guest/platform.h"
#include "harness/guest/vm/cgroup.h"
#include "recorder/system/mapping.h"

namespace reprise::guest {

// Made before process 1 is forked, so that both it and the daemon have a copy.
class Reaper {
 public:
  Reaper();

  // The life of process 1.
  [[noreturn]] void serve() const;

  // Starts a child of process 1 in `group`, which runs `body` and exits with its result. The
  // calling thread's children must be born in the commands' PID namespace.
  Child spawn(const Cgroup& group, const std::function<int()>& body) const;

  // Waits for the child that was spawned last.
  siginfo_t collect() const;

 private:
  // That child's pid in its own namespace, or 0.
  volatile pid_t& awaited() const { return *reinterpret_cast<pid_t*>(shared_.bytes().data()); }
  void announce(const siginfo_t& status) const;

  Mapping shared_;
  Mapping stack_;  // of the process that forks a command, and so of the command
  Pipe endings_;
};

}  // namespace reprise::guest
