#include "tools/cli/episode_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "harness/machine/backends.h"
#include "harness/host/process.h"
#include "harness/host/quantities.h"
#include "recorder/system/errors.h"
#include "tools/cli/policy_files.h"
#include "tools/cli/spelling.h"

namespace reprise {
namespace {

constexpr double max_multiplier = 10'000;

std::optional<uint64_t> size_option(std::string_view name, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const std::optional<uint64_t> size_bytes = parse_size(*text);
  if (!size_bytes) {
    throw InputError(fmt::format("{}: '{}' is not a size such as 512M or 2G", name, *text));
  }
  return size_bytes;
}

std::chrono::sys_seconds date_option(const std::string& text) {
  using namespace std::chrono;
  const std::optional<sys_seconds> date = parse_date(text);
  if (!date) {
    throw InputError(
        fmt::format("--date: '{}' is not a date such as 2026-06-01 or 2026-06-01T12:00:00Z", text));
  }
  if (*date < sys_days(1971y / 1 / 1) || *date >= sys_days(2200y / 1 / 1)) {
    throw InputError(fmt::format("--date: '{}' is not in the years 1971 to 2199", text));
  }
  return *date;
}

// The user's, and then the suite's: the one that is named, and the one beside the scenario.
std::vector<std::string> read_policies(const EpisodeOptions& options) {
  std::vector<std::string> layers{read_users_policy(options.policy.value_or("default"))};
  if (options.suite_policy) layers.push_back(read_suites_policy(*options.suite_policy));
  const auto beside =
      options.scenario ? find_suites_policy(*options.scenario / "..") : std::nullopt;
  if (beside && (layers.size() == 1 || read_suites_policy(*beside) != layers.back())) {
    layers.push_back(read_suites_policy(*beside));
  }
  return layers;
}

// For tests: docs/development.md.
Faults faults_from_environment() {
  Faults faults;
  std::istringstream list(host_environment()["REPRISE_FAULTS"]);
  const std::map<std::string, bool*> known{{"halt-race", &faults.halt_race},
                                           {"tlb-race", &faults.tlb_race},
                                           {"panic-on-oom", &faults.panic_on_oom}};
  for (std::string name; std::getline(list, name, ',');) {
    if (!known.contains(name)) {
      throw InputError(fmt::format("REPRISE_FAULTS: there is no fault '{}'", name));
    }
    *known.at(name) = true;
  }
  return faults;
}

// The one list of the options that say how an episode is recorded.
template <typename Options, typename Visit>
void for_each_setting(Options& options, const Visit& visit) {
  visit("--agent-option", "KEY=VALUE", options.agent_options, "An option of the agent's; repeats");
  visit("--backend", "tcg|kvm|container", options.backend, "The sandbox (tcg)");
  visit("--seed", "N", options.seed, "Seeds the guest's random numbers (0)");
  visit("--date", "ISO8601", options.date, "The guest's date (now)");
  visit("--io", "head|full", options.io,
        "How much of each read and write to keep (head: 256 bytes)");
  visit("--memory", "SIZE", options.memory, "Memory for the guest's processes (the task's, or 2G)");
  visit("--disk", "SIZE", options.disk, "Room for new files (the task's, or 10G)");
  visit("--gap", "SECONDS", options.gap_seconds, "Guest time that passes before each action (1)");
  visit("--env", "NAME", options.granted_variables,
        "Let the scenario's ${NAME} be filled from this host; repeats");
  visit("--timeout-multiplier", "X", options.timeout_multiplier,
        "Stretches every timeout in guest time (1)");
  visit("--max-steps", "N", options.max_steps, "End the agent after this many actions");
  visit("--max-tokens", "N", options.max_tokens, "End the agent once its model has used this many");
  visit("--agent-timeout", "SECONDS", options.agent_timeout_seconds,
        "The agent's guest time plus thinking time (the task's)");
  visit("--reward", "NAME", options.reward, "Which of several named rewards counts (reward)");
  visit("--policy", "FILE", options.policy,
        "Your rules and allowed hosts; or none (the default policy, which warns)");
  visit("--suite-policy", "FILE", options.suite_policy, "The suite's rules (its policy.toml)");
  for_each_host_option(options.host, visit);
}

}  // namespace

void check_timeout_multiplier(double multiplier) {
  if (multiplier > 0 && multiplier <= max_multiplier) return;
  throw InputError(
      fmt::format("--timeout-multiplier must be above 0 and at most {}", max_multiplier));
}

Environment granted_variables(const std::vector<std::string>& names) {
  const Environment host = host_environment();
  Environment granted;
  for (const std::string& name : names) {
    const auto found = host.find(name);
    if (found == host.end()) {
      throw InputError(fmt::format("--env: there is no variable named '{}' to pass on", name));
    }
    granted.insert(*found);
  }
  return granted;
}

EpisodeSettings settings_from(const EpisodeOptions& options) {
  check_timeout_multiplier(options.timeout_multiplier);
  EpisodeSettings settings{.backend = std::string(find_backend(options.backend).name),
                           .agent = options.agent,
                           .agent_options = parse_agent_options(options.agent_options),
                           .seed = options.seed,
                           .max_data_bytes = parse_io(options.io),
                           .memory_bytes = size_option("--memory", options.memory),
                           .disk_bytes = size_option("--disk", options.disk),
                           .gap = seconds_option("--gap", options.gap_seconds, 0),
                           .timeout_multiplier = options.timeout_multiplier,
                           .max_steps = options.max_steps,
                           .max_tokens = options.max_tokens,
                           .reward = options.reward,
                           .policies = read_policies(options),
                           .faults = faults_from_environment(),
                           .host = settings_from(options.host, options.granted_variables)};
  settings.host.network = settings.host.network.value_or(NetworkMode::allowlist);
  settings.host.policy_hosts = hosts_of_users_policy(settings.policies.front());
  if (options.date) settings.date = date_option(*options.date);
  if (options.agent_timeout_seconds) {
    settings.agent_timeout =
        seconds_option("--agent-timeout", *options.agent_timeout_seconds, 0.001);
  }
  return settings;
}

void declare_episode_settings(Command& command, EpisodeOptions& options) {
  for_each_setting(options, declare_on(command));
}

std::map<std::string, std::vector<std::string>> spell_settings(const EpisodeOptions& options) {
  std::map<std::string, std::vector<std::string>> spelled;
  for_each_setting(options, [&](const char* name, const char*, const auto& value, const char*) {
    spelled[name] = texts_of(value);
  });
  return spelled;
}

std::map<std::string, std::string> parse_agent_options(const std::vector<std::string>& texts) {
  std::map<std::string, std::string> pairs;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--agent-option: '{}' is not KEY=VALUE", text));
    }
    pairs[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return pairs;
}

uint64_t parse_io(const std::string& name) {
  if (name != "head" && name != "full") {
    throw InputError(fmt::format("--io: '{}' is neither head nor full", name));
  }
  return name == "full" ? full_data_bytes : head_data_bytes;
}

void declare_episode_options(Command& command, EpisodeOptions& options) {
  command.option("scenario", "FOLDER", options.scenario,
                 "A task in Harbor's layout; without one, the base image and no verifier");
  command.required("-o,--output", "TRACE", options.output.path, "The trace to write");
  command.flag("--force", options.output.force, "Replace the trace if it exists");
  declare_episode_settings(command, options);
}

Conclusion record_with_options(const EpisodeOptions& options, const AgentFactory& factory,
                               const Caller& caller) {
  const EpisodeSettings settings = settings_from(options);
  options.output.check();
  const Environment granted = granted_variables(options.granted_variables);
  const Scenario scenario =
      options.scenario ? load_scenario(*options.scenario, granted) : Scenario{};
  const std::unique_ptr<Agent> agent = factory({.specification = settings.agent,
                                                .options = settings.agent_options,
                                                .instruction = scenario.task.instruction,
                                                .solution = scenario.solution,
                                                .caller = caller});
  return record_episode(Store(Store::default_root()), scenario, settings, *agent, options.output,
                        caller);
}

}  // namespace reprise
