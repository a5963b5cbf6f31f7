// Which episodes a batch consists of. They are computed, never listed, so there may be any number.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/batch/memory_budget.h"
#include "harness/batch/policy_digest.h"
#include "harness/batch/suite.h"

namespace reprise {

// Options of a command line by name, each with its values.
using SpelledOptions = std::map<std::string, std::vector<std::string>>;

void append_options(std::vector<std::string>& arguments, const SpelledOptions& options);

struct BatchAgent {
  std::string name;                  // as after --agent
  std::vector<std::string> options;  // KEY=VALUE
  std::string files_digest;
  std::optional<uint64_t> limit;  // of its episodes at once
};

// Of a script, or of the programs that a command names. Empty if the agent has no such files.
std::string digest_agent_files(const std::string& agent);

struct Shard {
  uint64_t index = 0;
  uint64_t count = 1;
};

// The trials of one agent on one scenario.
struct Series {
  const SuiteEntry* scenario = nullptr;
  const BatchAgent* agent = nullptr;

  auto operator<=>(const Series&) const = default;
};

struct Trial {
  Series series;
  uint64_t number = 0;
};

struct BatchPlan {
  std::vector<SuiteEntry> scenarios;
  std::vector<BatchAgent> agents;
  uint64_t trials = 1;
  Shard shard;
  uint64_t seed = 0;
  std::optional<uint64_t> memory_bytes;  // overrides the scenarios'
  std::optional<uint64_t> disk_bytes;    // likewise
  std::string backend;
  bool gives_cpus = false;  // whether its back end does
  SpelledOptions options;   // of `run`, apart from the agent's and the seed
  PolicyDigest policy_digest;

  // Of the scenarios that can be run.
  std::vector<Series> series() const;

  // All agents get the same, so that their episodes pair.
  uint64_t seed_of(const Trial& trial) const;

  MemoryNeed memory_need(const SuiteEntry& scenario) const;

  // For a scheduler such as Slurm, which must be told beforehand.
  uint64_t reserved_bytes(const SuiteEntry& scenario) const;
  uint64_t cores(const SuiteEntry& scenario) const;
};

// One agent's episodes in the shard. Every scenario gets a trial before any gets another, so that
// an unfinished batch covers the suite.
class TrialCursor {
 public:
  TrialCursor(const BatchPlan& plan, const BatchAgent& agent) : plan_(&plan), agent_(&agent) {}

  std::optional<Trial> next();

 private:
  const BatchPlan* plan_;
  const BatchAgent* agent_;
  uint64_t position_ = 0;
};

}  // namespace reprise
