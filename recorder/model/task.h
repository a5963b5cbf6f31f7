// What an episode is set to do, apart from where its files came from. A trace holds all of it.
#pragma once

#include <optional>
#include <string>

#include "recorder/model/action.h"

namespace reprise {

struct HealthCheck {
  std::string command;
  GuestNs interval;      // between attempts
  GuestNs timeout;       // of one attempt
  GuestNs start_period;  // failures before it has passed are not counted
  uint32_t retries = 0;  // this many counted failures fail the set-up

  bool operator==(const HealthCheck&) const = default;
};

// Each allows more than the one before.
enum class NetworkMode : uint8_t { none, allowlist, everywhere };

// The set-up's files lie here while it runs, and are gone before the agent starts.
inline constexpr std::string_view setup_folder = "/.reprise-setup";

struct Task {
  std::string name;    // empty without a scenario
  std::string digest;  // of the scenario's files, in hex
  std::string instruction;

  // The defaults of every action. A scenario leaves empty what the image is to decide.
  std::string workdir;
  std::string user;        // of the agent's actions
  std::string image_user;  // of the health check and, unless it names one, the verifier
  Environment env;

  std::optional<Action> setup;  // runs as root
  std::optional<HealthCheck> health_check;
  std::optional<GuestNs> agent_timeout;
  std::optional<Action> verifier;  // its files lie under /tests
  bool verifier_reads_steps = false;
  // Files and folders that the agent is meant to change, though the verifier runs on them.
  std::vector<std::string> verifier_trusts;

  NetworkMode network = NetworkMode::none;  // what the task asks for
  std::vector<std::string> allowed_hosts;
  std::vector<GuestFile> apis;  // the files that declare and serve its simulated APIs
  std::string policy;           // its own layer, as TOML

  bool operator==(const Task&) const = default;
};

}  // namespace reprise
