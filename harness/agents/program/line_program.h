// A program on the host that is spoken to in lines. It cannot block us by not reading or writing.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "harness/host/line_buffer.h"
#include "harness/host/process.h"

namespace reprise {

class LineProgram {
 public:
  // `command` is for /bin/sh. The program's standard error is ours.
  LineProgram(const std::string& command, Environment environment);

  void send(const std::string& line);

  // Moves bytes both ways. Waits a moment if none can move, unless `wake_up` becomes readable.
  void pump(int wake_up);
  LineBuffer& lines() { return lines_; }

  std::optional<int> exit_status() { return process_.wait_for({}); }

  // Sends what is left, closes the program's input and gives it until `deadline` to exit.
  void wind_up(std::chrono::steady_clock::time_point deadline);

 private:
  void write_some();

  Pipe input_ = make_pipe();
  Pipe output_ = make_pipe();
  Process process_;
  std::string unsent_;
  size_t sent_bytes_ = 0;
  LineBuffer lines_;
};

}  // namespace reprise
