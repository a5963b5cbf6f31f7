// Keeps the proxy's certificate in the guest, and places it no more often than it must.
#pragma once

#include "harness/episode/step_recorder.h"

namespace reprise {

class TrustFiles {
 public:
  explicit TrustFiles(StepRecorder& steps) : steps_(steps) {}

  // For a machine that has been taken to this step of another trace.
  void go_on_from(const TraceReader& origin, uint32_t step);
  void see_rollback(uint32_t to_step) { are_placed_ &= to_step >= placed_in_step_; }

  // The guest's copy may have been spoilt.
  void distrust() { are_placed_ = false; }

  // Returns false if a command failed.
  bool place(const Allowance& allowance);

 private:
  StepRecorder& steps_;
  bool are_placed_ = false;  // or the guest needs none
  uint32_t placed_in_step_ = 0;
};

}  // namespace reprise
