// One try at an episode of a batch.
#pragma once

#include <optional>

#include "harness/batch/folder.h"
#include "harness/batch/recorder_process.h"
#include "recorder/model/episode.h"

namespace reprise {

struct AttemptResult {
  enum class Kind : uint8_t {
    finished,
    interrupted,
    harness_error,
    disk_full,
    refused,  // bad input, which the series' other trials would meet too
  };
  Kind kind;
  std::string cause;  // of a finished one, only why it lacks its signature
};

// Keeps an episode that was sealed just before its batch was killed. The caller holds its lock.
bool rescue_finished(const BatchFolder& folder, const Trial& trial);

class Attempt {
 public:
  // `locks` holds the episode's. The child shares them, so they last until it is gone.
  Attempt(const BatchPlan& plan, const BatchFolder& folder, const Trial& trial, LockSet locks);

  // Asks the child to wind up.
  void interrupt() const { recorder_->interrupt(); }

  uint64_t held_bytes() const { return recorder_->held_bytes(); }

  // Ends the child now. Unless it had finished, `poll` then says that it was interrupted.
  void give_up();

  // Once the child has ended, gives its trace the name that it earned. None until then.
  std::optional<AttemptResult> poll();

 private:
  const BatchFolder& folder_;
  Trial trial_;
  TrialFiles files_;
  LockSet locks_;
  std::unique_ptr<RecorderProcess> recorder_;
  bool signs_;
  bool given_up_ = false;
};

}  // namespace reprise
