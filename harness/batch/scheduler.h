// Records the episodes of a plan that its folder lacks, as many at once as the host has room for.
#pragma once

#include "harness/batch/summary.h"

namespace reprise {

struct BatchLimits {
  uint64_t jobs = 1;
  uint64_t memory_bytes = UINT64_MAX;  // one episode runs even if it needs more
  uint64_t retries = 0;                // of each episode, after a harness error
};

// What one run of a batch did.
struct BatchWork {
  uint64_t recorded = 0;
  uint64_t harness_errors = 0;  // attempts, also those that a retry made good
  uint64_t given_up = 0;        // attempts, for lack of memory
  uint64_t most_at_once = 0;
  std::vector<BatchProblem> problems;
};

// Episodes that another batch is recording are waited for. After an interrupt it returns once the
// running ones have wound up. If a disk is full, it winds them up and throws HostError.
BatchWork record_batch(const BatchPlan& plan, const BatchFolder& folder, const BatchLimits& limits,
                       const Caller& caller);

}  // namespace reprise
