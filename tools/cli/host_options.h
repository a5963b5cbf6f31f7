// The options that say what the host does for a live episode. No trace can set them.
#pragma once

#include "harness/episode/host_settings.h"
#include "tools/cli/command.h"

namespace reprise {

struct NetworkOptions {
  std::optional<std::string> mode;
  std::vector<std::string> credentials;
  std::vector<std::string> allowed_hosts;
};

struct HostOptions {
  NetworkOptions network;
  std::optional<std::string> ask_command;
  std::optional<std::string> alert_command;
  std::optional<double> wall_limit_seconds;
  bool checkpoints = false;
  std::optional<std::string> signing_key;
};

inline constexpr const char* sign_help = "Sign the trace with this OpenSSH key";

template <typename Options, typename Visit>
void for_each_network_option(Options& options, const Visit& visit) {
  visit("--network", "none|allowlist|public", options.mode,
        "What the proxy may reach (allowlist for a new episode; after a trace, only its recorded "
        "replies)");
  visit("--credential", "NAME=HOST", options.credentials,
        "The proxy puts this host's $NAME into HTTPS requests to HOST; repeats");
  visit("--allow-host", "HOST[:PORT]", options.allowed_hosts,
        "The proxy may reach this host, even at a loopback or private address; repeats");
}

template <typename Options, typename Visit>
void for_each_host_option(Options& options, const Visit& visit) {
  for_each_network_option(options.network, visit);
  visit("--ask", "COMMAND", options.ask_command, "Answers the policy's questions (the terminal)");
  visit("--on-alert", "COMMAND", options.alert_command, "Is told of each rule that is broken");
  visit("--wall-limit", "SECONDS", options.wall_limit_seconds,
        "Host time for each of set-up, agent and verifier (21600)");
  visit("--checkpoints", "", options.checkpoints, "Keep a checkpoint of each step in the store");
  visit("--sign", "KEY", options.signing_key, sign_help);
}

// The visitor that declares each option.
inline auto declare_on(Command& command) {
  return [&command]<typename Value>(const char* name, const char* placeholder, Value& value,
                                    const char* help) {
    if constexpr (std::is_same_v<Value, bool>) {
      command.flag(name, value, help);
    } else {
      command.option(name, placeholder, value, help);
    }
  };
}

inline void declare_network_options(Command& command, NetworkOptions& options) {
  for_each_network_option(options, declare_on(command));
}

// These throw InputError.
// `granted` names the variables that --env lets into the guest.
HostSettings settings_from(const HostOptions& options, const std::vector<std::string>& granted);
std::optional<SigningKey> signing_key_from(const std::optional<std::string>& file);
GuestNs seconds_option(std::string_view name, double seconds, double least);

}  // namespace reprise
