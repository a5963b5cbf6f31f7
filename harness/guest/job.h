// One command from its start to its end: its input, its output and its timeout.
#pragma once

#include <optional>
#include <span>

#include "harness/guest/named_file.h"
#include "harness/guest/output_stream.h"
#include "harness/guest/platform.h"
#include "harness/guest/terminal.h"
#include "harness/guest/tunnel.h"
#include "recorder/model/step.h"
#include "recorder/schema/protocol.capnp.h"

namespace reprise::guest {

class Job {
 public:
  Job(Platform& platform, Tunnel& tunnel, wire::Command::Reader command,
      std::span<const FileChange> last_changes);

  void supply(wire::Input::Reader input);
  void type(wire::Typing::Reader typing);
  void cancel(Ending ending);

  // Lets the command run until there is reason to turn to the host.
  void run(wire::Progress::Builder progress);

  bool finished() const { return ending_.has_value(); }

 private:
  void spawn(wire::Command::Reader command, std::span<const FileChange> last_changes);
  bool wants_input() const { return input_ && unsent_.empty() && !input_complete_; }
  bool due_to_report();
  void wait_for_events();
  void send_input();
  void finish(std::optional<Ending> imposed);

  Platform& platform_;
  Tunnel& tunnel_;
  bool is_verifier_;
  Child child_;                       // empty for a wait, which has no process
  std::optional<Terminal> terminal_;  // with one, the host says when to report
  OutputStream out_;
  OutputStream err_;
  Descriptor input_;
  std::string input_chunk_;
  std::string_view unsent_;
  bool input_complete_ = false;
  PathSocket path_socket_;
  std::optional<RealPath> real_path_;  // until it is reported

  GuestNs started_;
  GuestNs deadline_;
  GuestNs cpu_at_start_;
  GuestNs look_interval_;
  GuestNs next_look_;
  GuestNs turn_ends_;  // of a terminal: when the time that the host let pass is over
  GuestNs cpu_at_report_;
  std::optional<Ending> ending_;
  int exit_code_ = 0;
};

}  // namespace reprise::guest
