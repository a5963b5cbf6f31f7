// A running guest, whatever runs it. It speaks protocol.capnp, and between exchanges it stands
// still.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/codec/sha256.h"

namespace reprise {

struct Reply {
  std::string bytes;      // the daemon's Report
  bool panicked = false;  // or else the last words of its kernel; no further exchange is possible
};

class Sandbox {
 public:
  using SyscallSink = std::function<void(const std::string& block)>;

  virtual ~Sandbox() = default;

  // Runs the guest from this Request to its next report. Every syscall made meanwhile has gone to
  // the sink before it returns. Throws HostError if the sandbox dies.
  virtual Reply exchange(std::string_view request, const SyscallSink& sink) = 0;

  // Covers all of memory, the disk and the registers. None on a back end that is not exact.
  virtual std::optional<Sha256> state_digest() = 0;
};

}  // namespace reprise
