// The pipes that commands write their output to.
#pragma once

#include <map>
#include <string>

#include "recorder/schema/protocol.capnp.h"
#include "recorder/system/descriptor.h"

namespace reprise::guest {

// A pipe that a command can open again as /dev/stdout or /dev/stdin, whatever its user.
Pipe make_command_pipe();

// Passes on the head of a command's output as it comes, and the tail at the end.
class OutputStream {
 public:
  OutputStream(uint64_t head_bytes, uint64_t tail_bytes)
      : head_bytes_(head_bytes), tail_bytes_(tail_bytes) {}

  // Returns the end for the command.
  Descriptor open();
  int descriptor() const { return pipe_.get(); }
  size_t read();

  // Takes in what has been written so far, and returns the pipe, which others may still write to.
  Descriptor close();

  bool has_news() const { return !unreported_.empty(); }
  bool full() const;
  void report(wire::Stream::Builder stream);

 private:
  uint64_t head_bytes_;
  uint64_t tail_bytes_;
  uint64_t size_bytes_ = 0;
  Descriptor pipe_;
  std::string unreported_;
  std::string tail_;
};

// Pipes that background processes hold after their command has ended. What comes is thrown away:
// closing them would kill a server at its first line of log.
class Leftovers {
 public:
  Leftovers();

  void adopt(Descriptor pipe);
  int descriptor() const { return watcher_.get(); }  // readable when there is something to drain
  void drain();

 private:
  Descriptor watcher_;
  std::map<int, Descriptor> pipes_;
};

}  // namespace reprise::guest
