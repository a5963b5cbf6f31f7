// How a batch stands, as its folder shows it.
#pragma once

#include <map>
#include <optional>

#include "harness/batch/folder.h"
#include "recorder/model/episode.h"

namespace reprise {

// Why something has no finished episode.
struct BatchProblem {
  enum class Kind : uint8_t { unreadable, bad_input, harness_error };
  Kind kind;
  std::string scenario;
  std::optional<std::string> agent;  // none: all of them
  std::optional<uint64_t> trial;     // none: all of them
  std::string message;
};

// "SCENARIO, AGENT, trial N: MESSAGE"
std::string describe(const BatchProblem& problem);

struct EpisodeCount {
  uint64_t planned = 0;
  uint64_t finished = 0;
};

// Opens no trace.
EpisodeCount count_episodes(const BatchPlan& plan, const BatchFolder& folder);

// The finished episodes whose traces have an older format than today's.
uint64_t count_older_episodes(const BatchPlan& plan, const BatchFolder& folder);

struct AgentSummary {
  std::string agent;
  EpisodeCount episodes;
  std::map<Outcome, uint64_t> outcomes;
};

// Opens one trace at a time, and adds those that it cannot read to `problems`.
std::vector<AgentSummary> summarize(const BatchPlan& plan, const BatchFolder& folder,
                                    std::vector<BatchProblem>& problems);

}  // namespace reprise
