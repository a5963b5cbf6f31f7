// How a command takes the settings of harness/episode/settings.h.
#pragma once

#include <initializer_list>

#include "harness/episode/settings.h"
#include "recorder/trace/destination.h"
#include "tools/cli/command.h"

namespace reprise {

struct SettingOption {
  std::string_view name;
  std::string_view help = {};  // where the setting's own does not fit the command
  bool required = false;
};

void declare_settings(Command& command, GivenSettings& given,
                      std::initializer_list<SettingOption> options);

// --network, --credential and --allow-host.
void declare_network_settings(Command& command, GivenSettings& given);

// Those, and the rest of what the host does for a live episode.
void declare_host_settings(Command& command, GivenSettings& given);

// Every setting but --agent.
void declare_episode_settings(Command& command, GivenSettings& given);

// Of a command that records one new episode.
struct EpisodeOptions {
  std::optional<std::filesystem::path> scenario;
  TraceDestination output;
  GivenSettings settings;
};

// The scenario, -o, --force, and every setting but --agent.
void declare_episode_options(Command& command, EpisodeOptions& options);

}  // namespace reprise
