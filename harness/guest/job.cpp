#include "harness/guest/job.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/guest/command_pipe.h"
#include "harness/guest/programs.h"
#include "recorder/codec/message.h"

namespace reprise::guest {
namespace {

// Most episodes start by placing a working directory that the image has. That needs no process.
bool is_done_already(const Platform& platform, wire::Command::Reader command) {
  if (command.getProgram() != wire::Command::Program::PLACE || !S_ISDIR(command.getMode()) ||
      command.getAsVerifier()) {
    return false;
  }
  const std::string path = as_string(command.getArgument());
  const Descriptor root = open_file(platform.root(), O_PATH);
  const open_how how{.flags = O_PATH | O_DIRECTORY,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
  const Descriptor folder(
      static_cast<int>(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
  return path.starts_with('/') && folder;
}

}  // namespace

Job::Job(Platform& platform, Tunnel& tunnel, wire::Command::Reader command,
         std::span<const FileChange> last_changes)
    : platform_(platform),
      tunnel_(tunnel),
      is_verifier_(command.getAsVerifier()),
      out_(command.getHeadBytes(), command.getTailBytes()),
      err_(std::min(command.getHeadBytes(), kept_output_bytes), command.getTailBytes()),
      started_(platform.now()),
      deadline_(started_ + GuestNs{command.getTimeoutNs()}),
      cpu_at_start_(platform.cpu_used()),
      look_interval_(platform.report_interval()),
      next_look_(started_ + look_interval_),
      cpu_at_report_(cpu_at_start_) {
  if (is_done_already(platform, command)) {
    ending_ = Ending::exited;
  } else if (command.getProgram() != wire::Command::Program::WAIT) {
    spawn(command, last_changes);
  }
}

void Job::spawn(wire::Command::Reader command, std::span<const FileChange> last_changes) {
  Descriptor input;
  if (command.getProgram() == wire::Command::Program::TERMINAL) {
    input = terminal_.emplace(platform_.root()).command_end();
    out_.watch(terminal_->screen());
    next_look_ = started_;
  } else if (command.getHasInput()) {
    CommandPipe pipe = make_input_pipe(platform_);
    input = std::move(pipe.command_end);
    input_ = std::move(pipe.daemon_end);
  }
  const Descriptor out = terminal_ ? terminal_->command_end() : out_.open(platform_);
  const Descriptor err = terminal_ ? terminal_->command_end() : err_.open(platform_);
  const Invocation invocation(command);
  const Descriptor path_socket = invocation.names_file() ? path_socket_.open() : Descriptor();
  child_ = platform_.spawn(is_verifier_, [&] {
    if (input) ::dup2(input.get(), STDIN_FILENO);
    ::dup2(out.get(), STDOUT_FILENO);
    ::dup2(err.get(), STDERR_FILENO);
    const Descriptor socket(path_socket ? ::dup2(path_socket.get(), STDERR_FILENO + 1) : -1);
    ::close_range(std::max(STDERR_FILENO, socket.get()) + 1, ~0U, 0);
    return run_program(invocation, last_changes, socket);
  });
  if (is_verifier_) tunnel_.watch_verifier(child_.pid);
}

void Job::supply(wire::Input::Reader input) {
  input_chunk_ = as_view(input.getBytes());
  unsent_ = input_chunk_;
  input_complete_ = input.getLast();
  send_input();
}

void Job::type(wire::Typing::Reader typing) {
  if (!terminal_) throw DamagedData("the command has no terminal");
  terminal_->type(typing);
  const GuestNs time = platform_.now();
  turn_ends_ = time + GuestNs{typing.getPassNs()};
  next_look_ = std::min(turn_ends_, time + platform_.report_interval());
}

void Job::cancel(Ending ending) {
  finish(ending);
}

void Job::run(wire::Progress::Builder progress) {
  path_socket_.release();
  while (!finished() && !due_to_report()) wait_for_events();
  cpu_at_report_ = platform_.cpu_used();

  progress.setStartedNs(started_.count);
  progress.setNowNs(platform_.now().count);
  out_.report(progress.initOut());
  err_.report(progress.initErr());
  tunnel_.report(progress);
  progress.setWantsInput(!finished() && wants_input());
  if (const auto real = std::exchange(real_path_, std::nullopt)) {
    progress.setRealPath(as_data(real->path));
    progress.setMissingNames(real->missing_names);
  }
  if (!ending_) return;
  progress.setFinished(true);
  progress.setEnding(as_number(*ending_));
  progress.setExitCode(exit_code_);
  progress.setCpuNs((cpu_at_report_ - cpu_at_start_).count);
}

// A report is the host's only chance to end the command, but each one costs time and room in the
// trace. So the daemon looks up at intervals, and reports if there is output or the guest has been
// computing. While it is idle, the looks grow further apart.
bool Job::due_to_report() {
  if (real_path_ || wants_input() || out_.full() || err_.full() || tunnel_.has_news()) return true;
  const GuestNs time = platform_.now();
  if (time < next_look_) return false;
  const GuestNs shortest_interval = platform_.report_interval();
  const GuestNs busy_cpu{shortest_interval.count / 2};
  const bool busy = platform_.cpu_used() - cpu_at_report_ >= busy_cpu;
  if (terminal_) {
    // A busy guest is far slower than the person who waits to type Ctrl-C.
    next_look_ = std::min(turn_ends_, time + shortest_interval);
    return busy || time >= turn_ends_;
  }
  const bool active = busy || out_.has_news() || err_.has_news();
  const bool long_idle = look_interval_ == platform_.longest_silence();
  look_interval_ = active ? shortest_interval
                          : std::min(look_interval_ + look_interval_, platform_.longest_silence());
  next_look_ = time + look_interval_;
  return active || long_idle;
}

void Job::wait_for_events() {
  std::array<pollfd, 6> watched{{{child_.handle.get(), POLLIN, 0},
                                 {out_.descriptor(), POLLIN, 0},
                                 {err_.descriptor(), POLLIN, 0},
                                 {input_.get(), POLLOUT, 0},
                                 {path_socket_.descriptor(), POLLIN, 0},
                                 {platform_.chore_descriptor(), POLLIN, 0}}};
  const auto& [ended, out, err, input, path, chore] = watched;
  tunnel_.wait(watched, std::min(next_look_, deadline_));

  if (chore.revents != 0) platform_.do_chore();
  if (out.revents != 0) out_.read();
  if (err.revents != 0) err_.read();
  if (input.revents != 0) send_input();
  if (path.revents != 0) real_path_ = path_socket_.receive();
  if (ended.revents != 0) {
    finish(std::nullopt);
  } else if (platform_.now() >= deadline_) {
    finish(child_.handle ? Ending::timed_out : Ending::exited);
  }
}

void Job::send_input() {
  const ssize_t count = ::write(input_.get(), unsent_.data(), unsent_.size());
  const bool reader_gone = count < 0 && errno != EAGAIN;
  if (count > 0) unsent_.remove_prefix(count);
  if (reader_gone || (unsent_.empty() && input_complete_)) input_.close();
}

void Job::finish(std::optional<Ending> imposed) {
  if (!child_.handle) {
    ending_ = imposed;
    if (imposed != Ending::exited) exit_code_ = 128 + SIGKILL;
    return;
  }
  // What a verifier leaves running, perhaps a program of the agent's, could rewrite the reward.
  if (imposed || is_verifier_) platform_.kill_command();

  const siginfo_t status = platform_.collect(child_);
  const bool exited = status.si_code == CLD_EXITED;
  exit_code_ = exited ? status.si_status : 128 + status.si_status;
  ending_ = imposed.value_or(exited ? Ending::exited : Ending::signalled);
  out_.close(platform_);
  err_.close(platform_);
}

}  // namespace reprise::guest
