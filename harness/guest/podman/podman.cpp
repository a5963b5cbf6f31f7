#include "harness/guest/podman/podman.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>

#include "harness/guest/podman/descriptors.h"
#include "harness/guest/podman/processes.h"
#include "harness/guest/root.h"
#include "recorder/probe/link.h"
#include "recorder/system/errors.h"
#include "recorder/system/paths.h"

namespace reprise::guest {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

sigset_t child_signal() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  return signals;
}

int clear_verifier_folders() {
  make_verifier_folders();
  for (const char* folder : verifier_folders) fs::remove_all(folder);
  make_verifier_folders();
  return 0;
}

// In a machine, the mounts of build_verifier_view keep these changes off the upper layer.
bool is_private_to_verifier(const FileChange& file) {
  if (file.path == tests_folder) return file.change == Change::changed;
  return is_within(file.path, tests_folder) || is_verifiers_own(file.path);
}

class PodmanContainer final : public Platform {
 public:
  PodmanContainer() {
    const sigset_t signals = child_signal();
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    deaths_ = Descriptor(
        checked(::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "watch for orphans"));
  }

  // The kernel would close the daemon's pipes first, and a command may hold the lock of one.
  ~PodmanContainer() override { ::kill(-1, SIGKILL); }

  std::string_view exchange(std::string_view report) override {
    send_frame(link_descriptor, FrameKind::report, report);
    std::array<pollfd, 2> watched{{{link_descriptor, POLLIN, 0}, {deaths_.get(), POLLIN, 0}}};
    do {
      do_chore();
    } while (::poll(watched.data(), watched.size(), -1) < 0 || watched[0].revents == 0);
    std::optional<Frame> frame = receive_frame(link_descriptor);
    if (!frame) throw HostError("the harness has gone");
    request_ = std::move(frame->bytes);
    return request_;
  }

  Layers boot(wire::Boot::Reader /*request*/, wire::Booted::Builder report) override {
    make_expected_folders("/");
    write_container_files("/");
    report.setHasShell(has_shell("/"));
    return {Descriptor(lower_layer_descriptor), Descriptor(upper_layer_descriptor),
            "user.overlay.opaque"};
  }

  // Randomness and the calendar are the host's, and podman's filter denies io_uring.
  void begin(wire::Begin::Reader /*request*/) override {}

  fs::path root() const override { return "/"; }

  // In a child, where no link of the agent's can lead to the daemon's descriptors.
  void open_verifier() override {
    const Child child = spawn(true, [] {
      ::close_range(0, ~0U, 0);
      return clear_verifier_folders();
    });
    checked(::waitpid(child.pid, nullptr, 0), "prepare for the verifier");
    verifier_is_open_ = true;
  }

  void hide_verifier_folders(std::vector<FileChange>& changes) const override {
    if (!verifier_is_open_) return;
    std::erase_if(changes, is_private_to_verifier);
    // A machine lists the mount point as it was made, whatever the verifier does to the mount.
    for (FileChange& file : changes) {
      if (file.change != Change::created || file.path != tests_folder) continue;
      file.mode = S_IFDIR | 0755;
      file.uid = file.gid = 0;
    }
  }

  Child spawn(bool /*as_verifier*/, const std::function<int()>& body) override {
    bystanders_ = Bystanders::now();
    const pid_t pid = checked(::fork(), "fork");
    if (pid != 0) {
      command_ = pid;
      const auto handle = checked(::syscall(SYS_pidfd_open, pid, 0), "watch a command");
      return {pid, Descriptor(static_cast<int>(handle))};
    }
    const sigset_t blocked = child_signal();
    ::sigprocmask(SIG_UNBLOCK, &blocked, nullptr);
    // The daemon shares its memory limit with the commands, and has to be the last to go.
    std::ofstream("/proc/self/oom_score_adj") << 500;
    exit_with(body);
  }

  void relay(Relay relay) override {
    send_frame(link_descriptor, FrameKind::relay);
    send_relay(link_descriptor, relay);
  }

  bool wait_for_relays() override {
    send_frame(link_descriptor, FrameKind::ping);
    return receive_frame(link_descriptor).has_value();
  }

  void kill_command() override { bystanders_.kill_all_others(); }

  GuestNs now() const override {
    return {static_cast<uint64_t>(std::chrono::nanoseconds(Clock::now() - started_).count())};
  }

  // A process that ends while it is counted can be missed for once.
  GuestNs cpu_used() const override { return cpu_used_ = std::max(cpu_used_, descendants_cpu()); }

  GuestNs longest_silence() const override { return {200'000'000}; }

  int chore_descriptor() const override { return deaths_.get(); }

  // Collects orphans. The command's own status is for its job.
  void do_chore() override {
    signalfd_siginfo signal{};
    std::ignore = ::read(deaths_.get(), &signal, sizeof signal);
    siginfo_t dead{};
    while (::waitid(P_ALL, 0, &dead, WEXITED | WNOHANG | WNOWAIT) == 0 && dead.si_pid != 0 &&
           dead.si_pid != command_) {
      ::waitpid(dead.si_pid, nullptr, 0);
    }
  }

 private:
  Descriptor deaths_;
  pid_t command_ = 0;
  bool verifier_is_open_ = false;
  Clock::time_point started_ = Clock::now();
  std::string request_;
  Bystanders bystanders_;
  mutable GuestNs cpu_used_;
};

}  // namespace

std::unique_ptr<Platform> take_over_container() {
  return std::make_unique<PodmanContainer>();
}

}  // namespace reprise::guest
