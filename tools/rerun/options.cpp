#include "tools/rerun/options.h"

#include "recorder/system/errors.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/policy_files.h"
#include "tools/cli/spelling.h"

namespace reprise {
namespace {

template <typename Options, typename Visit>
void for_each_option(Options& options, const Visit& visit) {
  visit("--agent", "AGENT", options.agent,
        "Run this agent against the recorded model replies, in place of the recorded actions");
  visit("--agent-option", "KEY=VALUE", options.agent_options,
        "Changes one of its options; repeats");
  visit("--env", "NAME", options.granted_variables,
        "Let the ${NAME} of --scenario be filled from this host; repeats");
  visit("--backend", "tcg|kvm|container", options.backend, "Another sandbox");
  visit("--seed", "N", options.seed, "Another seed for the guest's random numbers");
  visit("--date", "ISO8601", options.date, "Another date for the guest");
  visit("--io", "head|full", options.io, "Keep another amount of each read and write");
  visit("--memory", "SIZE", options.memory, "Another amount of memory");
  visit("--disk", "SIZE", options.disk, "Another amount of room for new files");
  visit("--gap", "SECONDS", options.gap_seconds, "Another time to pass before each action");
  visit("--timeout-multiplier", "X", options.timeout_multiplier, "Another stretch of the timeouts");
  visit("--reward", "NAME", options.reward, "Another of the named rewards to count");
  visit("--policy", "FILE", options.policy, "Another policy of the user's; or default, or none");
  for_each_host_option(options.host, visit);
}

}  // namespace

void declare_rerun_options(Command& command, RerunOptions& options) {
  for_each_option(options, declare_on(command));
  command.reword("--ask", "COMMAND", "Answers the policy's questions (the recorded answers)");
}

SpelledOptions spell_options(const RerunOptions& options) {
  SpelledOptions spelled;
  for_each_option(options, [&](const char* name, const char*, const auto& value, const char*) {
    spelled[name] = texts_of(value);
  });
  return spelled;
}

// The values are checked and read as those of `run` are.
RerunSettings settings_from(const RerunOptions& options) {
  if (!options.agent && !options.agent_options.empty()) {
    throw InputError("--agent-option needs --agent");
  }
  EpisodeOptions as_for_run{.agent_options = options.agent_options,
                            .date = options.date,
                            .memory = options.memory,
                            .disk = options.disk};
  if (options.backend) as_for_run.backend = *options.backend;
  if (options.gap_seconds) as_for_run.gap_seconds = *options.gap_seconds;
  if (options.timeout_multiplier) as_for_run.timeout_multiplier = *options.timeout_multiplier;
  const EpisodeSettings read = settings_from(as_for_run);

  RerunSettings settings{.backend = options.backend,
                         .seed = options.seed,
                         .date = read.date,
                         .memory_bytes = read.memory_bytes,
                         .disk_bytes = read.disk_bytes,
                         .timeout_multiplier = options.timeout_multiplier,
                         .reward = options.reward,
                         .agent = options.agent,
                         .agent_options = read.agent_options,
                         .host = settings_from(options.host, options.granted_variables)};
  if (options.policy) {
    settings.policy = read_users_policy(*options.policy);
    settings.host.policy_hosts = hosts_of_users_policy(*settings.policy);
  }
  if (options.io) settings.max_data_bytes = parse_io(*options.io);
  if (options.gap_seconds) settings.gap = read.gap;
  return settings;
}

}  // namespace reprise
