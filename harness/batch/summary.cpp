#include "harness/batch/summary.h"

#include <fstream>

#include "recorder/system/errors.h"
#include "recorder/trace/format.h"
#include "recorder/trace/reader.h"

namespace reprise {
namespace {

// A trace that this host cannot read, or that a newer Reprise wrote, may well be sound.
bool is_past_saving(const std::filesystem::path& trace, const std::runtime_error& error) {
  if (dynamic_cast<const DamagedData*>(&error) != nullptr) return true;
  if (dynamic_cast<const InputError*>(&error) == nullptr) return false;
  std::ifstream file(trace);
  file.peek();
  return file.is_open() && !file.bad() && !looks_like_trace(trace);
}

bool has_older_format(const std::filesystem::path& trace) try {
  const std::unique_ptr<Database> database = open_trace(trace);
  Statement version(*database, "PRAGMA user_version");
  return version.next() && version.integer(0) < trace_format_version;
} catch (const std::runtime_error&) {
  return false;  // the summary reports it
}

}  // namespace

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

uint64_t count_older_episodes(const BatchPlan& plan, const BatchFolder& folder) {
  uint64_t count = 0;
  for (const BatchAgent& agent : plan.agents) {
    TrialCursor cursor(plan, agent);
    while (const std::optional<Trial> trial = cursor.next()) {
      if (folder.is_finished(*trial) && has_older_format(folder.files(*trial).finished)) ++count;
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
      const std::filesystem::path path = folder.files(*trial).finished;
      try {
        const TraceReader trace(path);
        ++summary.outcomes[trace.conclusion().outcome];
        ++summary.episodes.finished;
      } catch (const std::runtime_error& error) {
        std::string message = error.what();
        if (is_past_saving(path, error)) message += "; delete it to record it again";
        problems.push_back({BatchProblem::Kind::unreadable, trial->series.scenario->name,
                            agent.name, trial->number, std::move(message)});
      }
    }
    summaries.push_back(std::move(summary));
  }
  return summaries;
}

}  // namespace reprise
