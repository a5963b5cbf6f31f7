#include "harness/guest/vm/reaper.h"

#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise::guest {
namespace {

constexpr size_t stack_bytes = 8 * mib;

struct Birth {
  clone_args arguments;
  const std::function<int()>& body;
  int first_parent = -1;  // a pidfd
};

// The life of a process that forks the command and exits, so that process 1 adopts the orphan. It
// shares the daemon's memory, and so does nothing else. Its exit status is an errno.
int fork_and_leave(void* data) {
  Birth& birth = *static_cast<Birth*>(data);
  const long pid = ::syscall(SYS_clone3, &birth.arguments, sizeof birth.arguments);
  if (pid != 0) return pid < 0 ? errno : 0;
  pollfd parent_gone{birth.first_parent, POLLIN, 0};
  while (::getppid() != 1) ::poll(&parent_gone, 1, -1);
  exit_with(birth.body);
}

// The agent's processes can see it for a moment, and stop or kill it.
siginfo_t wait_until_gone(pid_t pid) {
  while (true) {
    siginfo_t status{};
    checked(::waitid(P_PID, pid, &status, WEXITED | WSTOPPED), "start a command");
    if (status.si_code != CLD_STOPPED) return status;
    ::kill(pid, SIGCONT);
  }
}

}  // namespace

Reaper::Reaper()
    : shared_(-1, sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS),
      stack_(-1, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK),
      endings_(make_pipe()) {}

void Reaper::serve() const {
  // Only a process with the same ids may set this one's limits, and so have the kernel kill it.
  ::syscall(SYS_setresgid, 0, 0, 1);
  ::close_range(0, endings_.write_end.get() - 1, 0);
  ::close_range(endings_.write_end.get() + 1, ~0U, 0);
  sigset_t deaths;
  ::sigemptyset(&deaths);
  ::sigaddset(&deaths, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &deaths, nullptr);
  while (true) {
    siginfo_t status{};
    if (::waitid(P_ALL, 0, &status, WEXITED) != 0) {
      ::sigwaitinfo(&deaths, nullptr);
    } else if (status.si_pid == awaited()) {
      announce(status);
    }
  }
}

Child Reaper::spawn(const Cgroup& group, const std::function<int()>& body) const {
  awaited() = 0;
  Birth birth{{.flags = CLONE_INTO_CGROUP | CLONE_PARENT_SETTID,
               .parent_tid = reinterpret_cast<uintptr_t>(&awaited()),
               .exit_signal = SIGCHLD,
               .cgroup = static_cast<uint64_t>(group.descriptor())},
              body};
  const pid_t first_parent =
      checked(::clone(fork_and_leave, std::to_address(stack_.bytes().end()),
                      CLONE_VM | CLONE_FILES | CLONE_PIDFD | SIGCHLD, &birth, &birth.first_parent),
              "fork");
  const Descriptor handle(birth.first_parent);
  const siginfo_t status = wait_until_gone(first_parent);
  if (awaited() == 0 && status.si_code == CLD_EXITED) {
    errno = status.si_status;
    checked(-1, "fork");
  }
  // Whatever killed that process would have killed the command.
  if (awaited() == 0) announce(status);
  return {awaited(), Descriptor(checked(::dup(endings_.read_end.get()), "watch a command"))};
}

void Reaper::announce(const siginfo_t& status) const {
  write_all(endings_.write_end.get(), {reinterpret_cast<const char*>(&status), sizeof status});
}

siginfo_t Reaper::collect() const {
  siginfo_t status{};
  checked(::read(endings_.read_end.get(), &status, sizeof status), "collect the command");
  awaited() = 0;
  return status;
}

}  // namespace reprise::guest
