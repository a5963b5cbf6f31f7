// An episode's machine, which can be taken to the state after any step of its trace.
//
// It gets there from the nearest checkpoint, and executes the recorded requests of the steps that
// follow that. Each digest on the way is held against the trace's, so a checkpoint is only a cache.
// A back end that is not exact can go only to a step that has a checkpoint.
#pragma once

#include <memory>

#include "harness/machine/history/mode.h"
#include "harness/machine/sandbox.h"
#include "harness/store/store.h"
#include "recorder/model/episode.h"
#include "recorder/model/step.h"
#include "recorder/system/errors.h"
#include "recorder/trace/database.h"

namespace reprise {

// Executing a step again did not give the state that the trace has for it.
class StateNotReached : public DamagedData {
 public:
  using DamagedData::DamagedData;
};

class Timeline {
 public:
  // It has no machine until `start` or `go_to`.
  Timeline(const Store& store, const EpisodeHeader& header, Checkpoints checkpoints,
           const Caller& caller);

  void start();

  // As for Sandbox.
  Reply exchange(std::string_view request, const Sandbox::SyscallSink& sink);
  std::optional<Sha256> state_digest() { return sandbox_->state_digest(); }
  void rest() { sandbox_->rest(); }

  // For each step that is executed through `exchange` and kept. It may make a checkpoint.
  void end_step(const Step& step);

  // These throw StateNotReached. After a rollback, syscalls go on being numbered as they were.
  void go_to(const Database& trace, uint32_t step);
  void roll_back(const Database& trace, uint32_t step);

 private:
  struct Point;

  std::vector<Point> path_to(const Database& trace, uint32_t step) const;
  size_t start_nearest(const std::vector<Point>& path);
  bool restore(const Point& point);
  void execute(const Database& trace, const Point& point);
  void save();
  std::optional<std::filesystem::path> find(const Sha256& key) const;

  const Store& store_;
  const EpisodeHeader& header_;
  const Caller& caller_;
  const Sha256 first_key_;
  const bool exact_;
  const std::filesystem::path folder_;  // of the checkpoints that are kept
  Checkpoints checkpoints_;
  std::optional<Scratch> scratch_;

  std::unique_ptr<Sandbox> sandbox_;
  Sha256 key_;           // of the last step that ended
  bool at_key_ = false;  // nothing has been executed since
  Sha256 base_;          // of the last checkpoint that this machine was saved as or restored from
  uint64_t next_call_ = 0;
};

}  // namespace reprise
