#include "scoring/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "recorder/model/names.h"

namespace reprise {
namespace {

struct Trial {
  std::vector<const Sample*> sandbox;
  std::vector<const Sample*> real;
};

using Trials = std::map<std::tuple<std::string_view, std::string_view, uint64_t>, Trial>;

double score_of(const Sample& sample) {
  return sample.passed() ? 1 : 0;
}

// The samples of one side, by what can tie a sample of the other side to them.
class Side {
 public:
  explicit Side(std::span<const Sample> samples) {
    for (const Sample& sample : samples) {
      by_recording_.emplace(sample.recording, &sample);
      by_chain_.emplace(sample.chain, &sample);
      if (!sample.final_state.empty()) by_final_state_.emplace(sample.final_state, &sample);
    }
  }

  // A rerun with another seed is still of its origin's trial.
  uint64_t trial_of(const Sample& other) const {
    const auto origin = other.rerun_of ? by_chain_.find(*other.rerun_of) : by_chain_.end();
    return origin != by_chain_.end() ? origin->second->seed : other.seed;
  }

  // A rerun that reaches the very same memory is a replay in all but name.
  const Sample* twin_of(const Sample& other) const {
    if (by_recording_.contains(other.recording)) return by_recording_.at(other.recording);
    const auto twin = by_final_state_.find(other.final_state);
    const bool is_replay =
        twin != by_final_state_.end() && (other.rerun_of || twin->second->rerun_of);
    return is_replay ? twin->second : nullptr;
  }

 private:
  std::map<Sha256, const Sample*> by_recording_;
  std::map<Sha256, const Sample*> by_chain_;
  std::map<std::string_view, const Sample*> by_final_state_;
};

Trials group_by_trial(std::span<const Sample> sandbox, std::span<const Sample> real,
                      std::vector<Unpaired>& unpaired) {
  Trials trials;
  const auto add = [&](const Sample& sample, std::vector<const Sample*> Trial::* side,
                       const Side& other_side) {
    if (sample.aborted()) {
      unpaired.push_back({sample, fmt::format("its outcome is {}", sample.outcome_name())});
    } else {
      (trials[{sample.task, sample.agent, other_side.trial_of(sample)}].*side).push_back(&sample);
    }
  };
  const Side sandbox_side(sandbox);
  const Side real_side(real);
  for (const Sample& sample : real) add(sample, &Trial::real, sandbox_side);
  for (const Sample& sample : sandbox) {
    if (const Sample* twin = real_side.twin_of(sample)) {
      unpaired.push_back({sample, fmt::format("it is the same recording as {}, and a copy or a "
                                              "replay is no second run",
                                              twin->trace.string())});
    } else {
      add(sample, &Trial::sandbox, real_side);
    }
  }
  return trials;
}

SameActions count_same_actions(std::span<const EpisodePair> pairs) {
  SameActions same;
  for (const EpisodePair& pair : pairs) {
    if (!pair.steps) continue;
    ++same.pairs;
    same.steps.add(pair.steps->counts);
    if (pair.scored()) same.outcomes.add(pair.sandbox.passed(), pair.real.passed());
  }
  return same;
}

}  // namespace

Comparison compare_episodes(std::span<const Sample> sandbox, std::span<const Sample> real,
                            const CompareSteps& compare_steps) {
  Comparison result;
  std::vector<double> sandbox_only;
  for (const auto& [key, trial] : group_by_trial(sandbox, real, result.unpaired)) {
    const size_t paired = std::min(trial.sandbox.size(), trial.real.size());
    for (size_t i = 0; i < paired; ++i) {
      const Sample& one = *trial.sandbox[i];
      const Sample& other = *trial.real[i];
      result.pairs.push_back({one, other, compare_steps(one, other)});
    }
    const std::string reason = fmt::format(
        "the other side has no {}run of its task, agent and seed", paired > 0 ? "further " : "");
    for (const Sample* extra : std::span(trial.sandbox).subspan(paired)) {
      result.unpaired.push_back({*extra, reason});
      if (extra->scored()) sandbox_only.push_back(score_of(*extra));
    }
    for (const Sample* extra : std::span(trial.real).subspan(paired)) {
      result.unpaired.push_back({*extra, reason});
    }
  }

  std::vector<PairedScore> scores;
  for (const EpisodePair& pair : result.pairs) {
    if (!pair.scored()) continue;
    scores.push_back(
        {pair.real.task, pair.real.agent, {score_of(pair.sandbox), score_of(pair.real)}});
  }
  result.fidelity = measure_fidelity(scores, sandbox_only);
  result.same_actions = count_same_actions(result.pairs);
  return result;
}

}  // namespace reprise
