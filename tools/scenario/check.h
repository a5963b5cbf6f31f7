// Whether a scenario's reward can be trusted: only its solution passes, and every episode replays.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/scenario/scenario.h"
#include "recorder/model/episode.h"
#include "tools/cli/episode_options.h"

namespace reprise {

struct CheckedEpisode {
  enum class Kind : uint8_t { oracle, noop, wrong };

  Kind kind = Kind::noop;
  std::string agent;            // oracle, noop or wrong/NAME.sh
  std::vector<Action> actions;  // all that it does
};

struct TrialResult {
  Conclusion conclusion;
  bool exact = false;
  std::string problem;   // empty if all is as it should be
  std::string evidence;  // the end of the output that explains the problem
};

// Throws InputError if the scenario lacks a solution or a verifier.
std::vector<CheckedEpisode> plan_trials(const std::filesystem::path& folder,
                                        const Scenario& scenario);

// Records the trial as `options` say, and replays it. A failure of the host is thrown.
TrialResult run_trial(const CheckedEpisode& trial, EpisodeOptions options, const Caller& caller);

}  // namespace reprise
