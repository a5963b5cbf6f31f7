#include "harness/batch/summary.h"

#include "recorder/trace/reader.h"

namespace reprise {

std::string describe(const BatchProblem& problem) {
  std::string text = problem.scenario;
  if (problem.agent) text += ", " + *problem.agent;
  if (problem.trial) text += ", trial " + std::to_string(*problem.trial);
  return text + ": " + problem.message;
}

EpisodeCount count_episodes(const BatchPlan& plan, const BatchFolder& folder) {
  EpisodeCount count;
  for (const BatchAgent& agent : plan.agents) {
    TrialCursor cursor(plan, agent);
    while (const std::optional<Trial> trial = cursor.next()) {
      ++count.planned;
      if (folder.is_finished(*trial)) ++count.finished;
    }
  }
  return count;
}

std::vector<AgentSummary> summarize(const BatchPlan& plan, const BatchFolder& folder,
                                    std::vector<BatchProblem>& problems) {
  std::vector<AgentSummary> summaries;
  for (const BatchAgent& agent : plan.agents) {
    AgentSummary summary{agent.name};
    TrialCursor cursor(plan, agent);
    while (const std::optional<Trial> trial = cursor.next()) {
      ++summary.episodes.planned;
      if (!folder.is_finished(*trial)) continue;
      try {
        const TraceReader trace(folder.files(*trial).finished);
        ++summary.outcomes[trace.conclusion().outcome];
        ++summary.episodes.finished;
      } catch (const std::runtime_error& error) {
        problems.push_back({BatchProblem::Kind::unreadable, trial->series.scenario->name,
                            agent.name, trial->number,
                            std::string(error.what()) + "; delete it to record it again"});
      }
    }
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

}  // namespace reprise
