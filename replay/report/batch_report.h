// How a batch stands, as `batch` prints it.
#pragma once

#include "harness/batch/scheduler.h"
#include "tools/rerun/item.h"

namespace reprise {

struct BatchReport {
  BatchWork work;
  std::vector<AgentSummary> agents;
  EpisodeCount episodes;
  std::optional<uint64_t> slurm_job;
  std::optional<std::vector<RerunItem>> reruns;  // of the episodes that failed, if asked for
  uint64_t rerun_errors = 0;
};

void print_batch(const BatchReport& report, const BatchFolder& folder);
void print_batch_json(const BatchReport& report, const BatchPlan& plan, const BatchFolder& folder);

}  // namespace reprise
