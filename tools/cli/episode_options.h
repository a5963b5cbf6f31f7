// The options of every command that records an episode.
#pragma once

#include <functional>

#include "harness/episode/episode.h"
#include "tools/cli/host_options.h"

namespace reprise {

struct EpisodeOptions {
  std::optional<std::filesystem::path> scenario;
  TraceDestination output;
  std::string agent;  // each command declares or sets this itself
  std::vector<std::string> agent_options;
  std::vector<std::string> granted_variables;
  std::string backend = "tcg";
  uint64_t seed = 0;
  std::optional<std::string> date;
  std::string io = "head";
  std::optional<std::string> memory;
  std::optional<std::string> disk;
  double gap_seconds = 1;
  double timeout_multiplier = 1;
  std::optional<uint64_t> max_steps;
  std::optional<uint64_t> max_tokens;
  std::optional<double> agent_timeout_seconds;
  std::optional<std::string> reward;
  std::optional<std::string> policy;
  std::optional<std::string> suite_policy;
  HostOptions host;
};

void declare_episode_options(Command& command, EpisodeOptions& options);

// The same without the scenario, the trace and --force, for a command that records many.
void declare_episode_settings(Command& command, EpisodeOptions& options);

// Each of those options by name, with its values as they would be typed: none if it is not set.
std::map<std::string, std::vector<std::string>> spell_settings(const EpisodeOptions& options);

// These throw InputError.
EpisodeSettings settings_from(const EpisodeOptions& options);
void check_timeout_multiplier(double multiplier);
Environment granted_variables(const std::vector<std::string>& names);

using AgentFactory = std::function<std::unique_ptr<Agent>(const AgentRequest&)>;

// Checks the options and the scenario, then makes the agent, and only then builds what the store
// lacks and records the episode. Prints nothing on standard output.
Conclusion record_with_options(const EpisodeOptions& options, const AgentFactory& factory,
                               const Caller& caller);

// The values of --agent-option.
std::map<std::string, std::string> parse_agent_options(const std::vector<std::string>& texts);

// The value of --io.
uint64_t parse_io(const std::string& name);

}  // namespace reprise
