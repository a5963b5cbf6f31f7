// Episodes from a sandbox against episodes from the real side.
#pragma once

#include <functional>

#include "scoring/fidelity.h"
#include "scoring/sample.h"
#include "scoring/step_agreement.h"

namespace reprise {

struct EpisodePair {
  Sample sandbox;
  Sample real;
  std::optional<StepAgreement> steps;  // only where both took the same actions

  bool scored() const { return sandbox.scored() && real.scored(); }
  bool differs() const {
    return sandbox.outcome != real.outcome || sandbox.reward != real.reward ||
           (steps && steps->first_parting);
  }
};

struct Unpaired {
  Sample sample;
  std::string reason;
};

// The pairs that measure the environment alone, without the agent's own noise.
struct SameActions {
  uint64_t pairs = 0;
  OutcomeTable outcomes;
  StepCounts steps;
};

struct Comparison {
  std::vector<EpisodePair> pairs;  // by task, agent and seed
  std::vector<Unpaired> unpaired;
  Fidelity fidelity;  // a pass scores 1, and any other scored episode 0
  SameActions same_actions;
};

using CompareSteps = std::function<std::optional<StepAgreement>(const Sample&, const Sample&)>;

// Pairs by task, agent and seed, and where a side has several such, in the order given. Neither
// side may hold a recording twice. One that is on both sides counts for the real side alone.
Comparison compare_episodes(std::span<const Sample> sandbox, std::span<const Sample> real,
                            const CompareSteps& compare_steps);

}  // namespace reprise
