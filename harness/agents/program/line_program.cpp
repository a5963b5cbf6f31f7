#include "harness/agents/program/line_program.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr int moment_ms = 100;

}  // namespace

LineProgram::LineProgram(const std::string& command, Environment environment)
    : process_({{"/bin/sh", "-c", command},
                std::move(environment),
                {{0, input_.read_end.get()}, {1, output_.write_end.get()}, {2, STDERR_FILENO}}}) {
  input_.read_end.close();
  output_.write_end.close();
  checked(::fcntl(input_.write_end.get(), F_SETFL, O_NONBLOCK), "set up a pipe");
}

void LineProgram::send(const std::string& line) {
  if (!input_.write_end) return;
  unsent_.append(line).push_back('\n');
  write_some();
}

void LineProgram::write_some() {
  const ssize_t count =
      ::write(input_.write_end.get(), unsent_.data() + sent_bytes_, unsent_.size() - sent_bytes_);
  if (count >= 0) sent_bytes_ += count;
  // A program need not read its input at all.
  if (count < 0 && errno == EPIPE) input_.write_end.close();
  if (sent_bytes_ == unsent_.size() || !input_.write_end) {
    unsent_.clear();
    sent_bytes_ = 0;
  }
}

void LineProgram::pump(int wake_up) {
  const bool had_exited = exit_status().has_value();
  std::array<pollfd, 3> watched{{{lines_.ended() ? -1 : output_.read_end.get(), POLLIN, 0},
                                 {unsent_.empty() ? -1 : input_.write_end.get(), POLLOUT, 0},
                                 {wake_up, POLLIN, 0}}};
  checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), had_exited ? 0 : moment_ms)),
          "wait for the agent's program");
  if (watched[1].revents != 0) write_some();
  if (watched[0].revents != 0) {
    lines_.fill(output_.read_end.get());
  } else if (had_exited) {
    lines_.end();  // though a child of the program may still hold the pipe
  }
}

void LineProgram::wind_up(std::chrono::steady_clock::time_point deadline) {
  using Clock = std::chrono::steady_clock;
  lines_.end();
  while (!unsent_.empty() && !exit_status() && Clock::now() < deadline) pump(-1);
  input_.write_end.close();
  process_.wait_for(std::chrono::ceil<std::chrono::milliseconds>(
      std::max(deadline - Clock::now(), Clock::duration::zero())));
}

}  // namespace reprise
