// A `reprise` of its own that records one episode, so that no crash or leak reaches its parent.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "harness/batch/locks.h"
#include "harness/host/process.h"

namespace reprise {

struct RecorderEnd {
  int status = 0;       // 128 plus the signal, if one killed it
  std::string message;  // the error that it ended with, if it failed

  bool found_damage() const { return status == 1; }
  bool refused() const { return status == 2; }
};

void remove_if_empty(const std::filesystem::path& log);

// If an episode failed with this message because a disk of the host's is full, says so. No other
// attempt would do better. `folder` is the one that it was recorded into.
std::optional<std::string> explain_full_disk(std::string_view failure,
                                             const std::filesystem::path& folder);

class RecorderProcess {
 public:
  // Its standard error goes to `log`, which is kept unless it is empty. It shares the locks, so
  // they last until it is gone.
  RecorderProcess(std::vector<std::string> arguments, std::filesystem::path log,
                  const LockSet& locks);

  // Asks it to wind up.
  void interrupt() const;

  // Ends it soon, by force if need be, and waits until it is gone.
  void stop();

  // With its machine and its agent, as of a moment ago.
  uint64_t held_bytes();

  // None while it runs.
  std::optional<RecorderEnd> poll();

 private:
  std::filesystem::path log_;
  std::unique_ptr<Process> process_;
  uint64_t held_bytes_ = 0;
  std::chrono::steady_clock::time_point measured_at_;
};

}  // namespace reprise
