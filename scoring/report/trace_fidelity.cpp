#include "scoring/report/trace_fidelity.h"

#include <algorithm>

#include "recorder/trace/reader.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// Damage in a step shows only when the step is read, and a damaged trace is to count nowhere.
void remove_damaged(std::vector<Sample>& samples, Caveats& caveats) {
  std::erase_if(samples, [&](const Sample& sample) {
    try {
      const TraceReader trace(sample.trace);
      for (uint32_t index = 0; index < trace.step_count(); ++index) trace.step(index);
      return false;
    } catch (const std::exception& error) {
      caveats.note_unreadable(sample.trace, error);
      return true;
    }
  });
}

std::vector<Sample> read_side(std::span<const fs::path> traces, Caveats& caveats) {
  std::vector<Sample> samples = read_samples(traces, caveats);
  remove_damaged(samples, caveats);
  caveats.warn(find_mixed_runs(samples));
  return samples;
}

}  // namespace

TraceFidelity compare_traces(std::span<const fs::path> sandbox_traces,
                             std::span<const fs::path> real_traces,
                             std::span<const fs::path> repeat_traces) {
  TraceFidelity result;
  Caveats& caveats = result.caveats;
  result.sandbox = read_side(sandbox_traces, caveats);
  const std::vector<Sample>& sandbox = result.sandbox;
  const std::vector<Sample> real = read_side(real_traces, caveats);
  const auto by_steps = [](const Sample& one, const Sample& other) {
    return compare_steps(TraceReader(one.trace), TraceReader(other.trace));
  };
  result.comparison = compare_episodes(sandbox, real, by_steps);

  std::vector<Sample> all;
  if (!repeat_traces.empty()) {
    all = read_side(repeat_traces, caveats);
    result.ceiling = compare_episodes(all, real, by_steps);
  }
  all.insert(all.end(), sandbox.begin(), sandbox.end());
  all.insert(all.end(), real.begin(), real.end());
  caveats.warn(find_changed_scenarios(all));

  const auto on_one_backend = [](const EpisodePair& pair) {
    return pair.sandbox.backend == pair.real.backend;
  };
  if (std::ranges::any_of(result.comparison.pairs, on_one_backend)) {
    caveats.warn({{"same_backend",
                   "pairs whose two sides ran on the same back end show how well it agrees with "
                   "itself, and not its fidelity"}});
  }
  return result;
}

}  // namespace reprise
