// Runs a verifier on the states that an episode went through, without its agent.
#pragma once

#include <optional>

#include "harness/episode/host_settings.h"
#include "harness/store/store.h"
#include "recorder/trace/reader.h"
#include "replay/regrade/output_change.h"

namespace reprise {

struct Grade {
  uint32_t step = 0;
  Conclusion conclusion;
  std::filesystem::path logs;
  std::optional<OutputChange> change;  // from the grade before it, if there is one
};

struct RegradeRequest {
  std::optional<Task> corrected;  // only its verifier counts
  EpisodeSpec spec;               // the trace's, but for the reward's name and the multiplier
  bool every_step = false;
  std::filesystem::path logs;  // gets a folder for each step that is graded
  HostSettings host;
};

// Each grade is made in a machine that no verifier has touched. That of the final state comes last.
// Throws InputError if there is no verifier to run.
std::vector<Grade> regrade_trace(const Store& store, const TraceReader& trace,
                                 const RegradeRequest& request, const Caller& caller);

}  // namespace reprise
