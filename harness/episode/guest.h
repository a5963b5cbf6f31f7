// The host's side of protocol.capnp. All that passes goes into the trace.
#pragma once

#include <chrono>
#include <optional>

#include "harness/episode/tally.h"
#include "harness/host/notify.h"
#include "recorder/system/errors.h"

namespace reprise {

class TraceWriter;

// The Command of protocol.capnp. It refers to its text and does not own it.
struct GuestCommand {
  enum class Program : uint8_t {
    wait,
    shell,
    write_file,
    read_file,
    place,
    remove,
    list_directory,
    list_processes,
    list_ports,
    list_changes,
    refuse,
  };

  Program program = Program::wait;
  std::string_view argument;
  uint32_t mode = 0;
  std::string_view input;
  std::string_view cwd = "/";
  bool cwd_is_default = false;
  std::string_view user;
  Environment env;
  GuestNs timeout = default_action_timeout;
  uint64_t head_bytes = kept_output_bytes;
  bool as_verifier = false;
  bool shown = true;
};

// Limits that depend on the host's timing. They are not in the command, which must be the same
// however fast the host is: reaching one sends a cancellation, which is an input like any other.
struct Allowance {
  std::chrono::steady_clock::time_point wall_deadline =
      std::chrono::steady_clock::time_point::max();
  std::optional<GuestNs> guest_time;
};

class GuestPanic : public HostError {
 public:
  using HostError::HostError;
};

// Every call can throw GuestPanic, after which the step's result and digest can still be taken.
class Guest {
 public:
  Guest(Sandbox& sandbox, TraceWriter& trace, const Notify& notify)
      : sandbox_(sandbox), trace_(trace), notify_(notify) {}

  void begin(uint64_t seed, std::chrono::sys_seconds date);
  void open_verifier();
  void list_changes();

  // The result is valid until the next call.
  const StepResult& run(const GuestCommand& command, const Allowance& allowance);

  // At the end of the last command.
  GuestNs clock() const { return tally_.command().started + tally_.command().duration; }

  // Whether Ctrl-C or the wall-clock limit ended the last command.
  bool cancelled() const {
    return tally_.command().ending == Ending::interrupted ||
           tally_.command().ending == Ending::wall_limit;
  }

  StepResult take_step() { return tally_.take_step(); }
  std::optional<Sha256> state_digest() { return sandbox_.state_digest(); }

 private:
  void exchange(const std::string& request);
  void show_progress() const;

  Sandbox& sandbox_;
  TraceWriter& trace_;
  const Notify& notify_;
  Tally tally_;
};

}  // namespace reprise
