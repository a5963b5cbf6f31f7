// Records the episodes of a plan that its folder lacks.
#pragma once

#include "harness/batch/pool.h"
#include "harness/batch/summary.h"

namespace reprise {

// What one run of a batch did.
struct BatchWork {
  uint64_t recorded = 0;
  PoolTally attempts;
  std::vector<BatchProblem> problems;
};

// Episodes that another batch is recording are waited for. It ends as run_pool does.
BatchWork record_batch(const BatchPlan& plan, const BatchFolder& folder, const PoolLimits& limits,
                       const Caller& caller);

// What its workers do.
extern const Work trial_work;

}  // namespace reprise
