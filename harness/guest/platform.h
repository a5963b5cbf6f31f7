// What the daemon needs of the place where it runs: a virtual machine, or a container of podman's.
// All else in the daemon is the same in both.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string_view>
#include <vector>

#include "recorder/model/guest_time.h"
#include "recorder/model/step.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/system/relay.h"

namespace reprise::guest {

struct Child {
  pid_t pid = 0;      // as commands see it
  Descriptor handle;  // has input once the process has ended
};

// The two layers of the overlay that commands have as their root.
struct Layers {
  Descriptor lower;
  Descriptor upper;
  const char* opaque_attribute;  // marks a folder that hides the lower layer's
  // The kernel's counts of the disk's reads and writes, if the upper layer has a disk to itself.
  Descriptor disk_statistics;
};

class Platform {
 public:
  virtual ~Platform() = default;

  // Hands over a report and returns the request that answers it, valid until the next exchange.
  virtual std::string_view exchange(std::string_view report) = 0;

  // Makes the place ready for commands. It comes before all that follows.
  virtual Layers boot(wire::Boot::Reader request, wire::Booted::Builder report) = 0;

  // What makes one episode differ from the next before its first action.
  virtual void begin(wire::Begin::Reader request) = 0;

  // The root folder of commands, as the daemon reaches it.
  virtual std::filesystem::path root() const = 0;

  // Gives the verifier its folders, which root.h names.
  virtual void open_verifier() = 0;

  // What the verifier does in its own folders is no change to the machine. Where those lie in the
  // upper layer, this takes it out of the list.
  virtual void hide_verifier_folders(std::vector<FileChange>& changes) const = 0;

  // Runs `body` in a new process, in the agent's view or the verifier's, and exits with its result.
  // Its standard input is empty.
  virtual Child spawn(bool as_verifier, const std::function<int()>& body) = 0;

  // Waits for the process to end, and says how it did.
  virtual siginfo_t collect(const Child& child);

  // Starts the relay where no command can see its thread.
  virtual void relay(Relay relay) = 0;

  // Waits while the process that has the relays is suspended. False if it never can be.
  virtual bool wait_for_relays() { return false; }

  // Ends the process that was spawned last and all that it started, and waits until they are gone.
  virtual void kill_command() = 0;

  // Unlike the calendar, nothing sets this clock.
  virtual GuestNs now() const = 0;

  // The CPU time that all commands have used.
  virtual GuestNs cpu_used() const = 0;

  // How often a busy command reports, which is the host's only chance to end it.
  virtual GuestNs report_interval() const { return {100'000'000}; }

  // How long an idle command may keep the host from ending it.
  virtual GuestNs longest_silence() const = 0;

  // Work of the platform's own while a command runs. It is due when the descriptor has input.
  virtual int chore_descriptor() const { return -1; }
  virtual void do_chore() {}
};

// Ends a child of the daemon with the result of `body`. Whatever that throws ends it too, and never
// unwinds into its copy of the daemon.
[[noreturn]] void exit_with(const std::function<int()>& body);

}  // namespace reprise::guest
