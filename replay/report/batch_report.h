// How a batch stands, as `batch` reports it.
#pragma once

#include "harness/batch/batch.h"
#include "replay/rerun/selection.h"

namespace reprise {

struct BatchReport {
  BatchWork work;
  std::vector<AgentSummary> agents;
  EpisodeCount episodes;
  std::optional<uint64_t> slurm_job;
  std::optional<std::vector<RerunItem>> reruns;  // of the episodes that failed, if asked for
  uint64_t rerun_errors = 0;
};

std::string batch_text(const BatchReport& report, const BatchFolder& folder);
nlohmann::ordered_json batch_json(const BatchReport& report, const BatchPlan& plan,
                                  const BatchFolder& folder);

}  // namespace reprise
