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

Trials group_by_trial(std::span<const Sample> sandbox, std::span<const Sample> real,
                      std::vector<Unpaired>& unpaired) {
  Trials trials;
  const auto add = [&](const Sample& sample, std::vector<const Sample*> Trial::* side) {
    if (sample.aborted()) {
      unpaired.push_back({sample, fmt::format("its outcome is {}", name_of(sample.outcome))});
    } else {
      (trials[{sample.task, sample.agent, sample.seed}].*side).push_back(&sample);
    }
  };
  std::map<Sha256, const Sample*> real_recordings;
  for (const Sample& sample : real) {
    real_recordings.emplace(sample.recording, &sample);
    add(sample, &Trial::real);
  }
  for (const Sample& sample : sandbox) {
    if (const auto twin = real_recordings.find(sample.recording); twin != real_recordings.end()) {
      unpaired.push_back({sample, fmt::format("it is the same recording as {}, and a copy or a "
                                              "replay is no second run",
                                              twin->second->trace.string())});
    } else {
      add(sample, &Trial::sandbox);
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
