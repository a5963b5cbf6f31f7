#include "harness/guest/vm/enclosure.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "harness/guest/container_limits.h"
#include "harness/guest/vm/devices.h"
#include "harness/guest/vm/machine.h"
#include "harness/guest/vm/views.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise::guest {
namespace {

constexpr std::string_view controllers = "+cpu +memory +pids";

Forked fork_into(const Cgroup* group, uint64_t namespaces, const std::function<int()>& body) {
  int handle = -1;
  clone_args arguments{
      .flags = CLONE_PIDFD | namespaces | (group != nullptr ? CLONE_INTO_CGROUP : 0),
      .pidfd = reinterpret_cast<uintptr_t>(&handle),
      .exit_signal = SIGCHLD,
      .cgroup = group != nullptr ? static_cast<uint64_t>(group->descriptor()) : 0};
  const auto pid =
      static_cast<pid_t>(checked(::syscall(SYS_clone3, &arguments, sizeof arguments), "fork"));
  if (pid != 0) return {pid, Descriptor(handle)};
  exit_with(body);
}

// A process that builds a view, and then keeps it alive. `stay` closes the daemon's descriptors.
Forked hold_view(const Cgroup* group, uint64_t namespaces, const std::function<void()>& build,
                 const std::function<void()>& stay) {
  Pipe errors = make_pipe();
  Forked holder = fork_into(group, namespaces, [&] {
    ::dup2(errors.write_end.get(), STDERR_FILENO);
    write_file("/proc/self/oom_score_adj", "-1000");
    build();
    stay();
    return 0;
  });
  errors.write_end.close();
  if (const std::string error = read_to_end(errors.read_end.get()); !error.empty()) {
    throw HostError(error);
  }
  return holder;
}

void sleep_for_ever() {
  ::close_range(0, ~0U, 0);
  while (true) ::pause();
}

void enter(int handle, int namespaces) {
  checked(::setns(handle, namespaces), "enter a namespace");
}

}  // namespace

Enclosure::Enclosure(uint64_t memory_bytes)
    : episode_(std::filesystem::path(cgroup_folder) / "episode"),
      cpu_statistics_(open_file(episode_.path() / "cpu.stat", O_RDONLY)),
      own_pid_namespace_(open_file("/proc/self/ns/pid", O_RDONLY)),
      max_processes_(std::to_string(max_processes(memory_bytes))) {
  write_file(episode_.path().parent_path() / "cgroup.subtree_control", controllers);
  episode_.set("memory.max", std::to_string(memory_bytes));
  restrict_devices(episode_);
  agent_domain_.run([&] {
    agent_view_ = hold_view(&episode_, CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWCGROUP,
                            build_agent_view, [&] { reaper_.serve(); });
    enter(agent_view_.handle.get(), CLONE_NEWPID);
  });
  // It had to start there to root the cgroup namespace, but must not be killed for want of memory.
  write_file(std::filesystem::path(cgroup_folder) / "cgroup.procs",
             std::to_string(agent_view_.pid));
  episode_.set("cgroup.subtree_control", "+cpu +pids");
}

void Enclosure::open_verifier() {
  episode_.freeze();
  release_disk_reserve();
  const auto build = [&] {
    enter(agent_view_.handle.get(), CLONE_NEWNS);
    build_verifier_view();
  };
  verifier_view_ = hold_view(nullptr, 0, build, sleep_for_ever);
  episode_.set("cgroup.freeze", "0");
}

std::shared_ptr<const Cgroup> Enclosure::new_group() {
  groups_.remove_if([](const auto& group) { return group.use_count() == 1 && group->remove(); });
  groups_.push_back(std::make_shared<Cgroup>(episode_.path() / std::to_string(++groups_made_)));
  groups_.back()->set("pids.max", max_processes_);
  return groups_.back();
}

std::unique_ptr<Child> Enclosure::spawn(bool as_verifier, const std::function<int()>& body) {
  const std::shared_ptr<const Cgroup> group = new_group();
  const auto in_view = [&] {
    enter(agent_view_.handle.get(), CLONE_NEWCGROUP);
    enter((as_verifier ? verifier_view_ : agent_view_).handle.get(), CLONE_NEWNS);
    return body();
  };
  std::unique_ptr<Child> child;
  if (as_verifier) {
    enter(agent_view_.handle.get(), CLONE_NEWPID);
    child = reaper_.spawn(group, in_view);
    enter(own_pid_namespace_.get(), CLONE_NEWPID);
  } else {
    agent_domain_.run([&] { child = reaper_.spawn(group, in_view); });
  }
  return child;
}

GuestNs Enclosure::cpu_used() const {
  constexpr std::string_view first_key = "usage_usec ";
  std::array<char, 40> text{};
  checked(::pread(cpu_statistics_.get(), text.data(), text.size() - 1, 0), "read the CPU time");
  return {1000 * std::strtoull(&text[first_key.size()], nullptr, 10)};
}

}  // namespace reprise::guest
