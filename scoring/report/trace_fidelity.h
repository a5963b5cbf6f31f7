// The episodes of a sandbox against those of the real side.
#pragma once

#include "scoring/comparison.h"
#include "scoring/report/sample_set.h"

namespace reprise {

struct TraceFidelity {
  std::vector<Sample> sandbox;  // with those that have no pair
  Comparison comparison;
  std::optional<Comparison> ceiling;  // with a repeat of the real side in the sandbox's place
  Caveats caveats;
};

// Without traces in `repeat_traces`, there is no ceiling.
TraceFidelity compare_traces(std::span<const std::filesystem::path> sandbox_traces,
                             std::span<const std::filesystem::path> real_traces,
                             std::span<const std::filesystem::path> repeat_traces = {});

}  // namespace reprise
