// task.toml, as Harbor's schema 1.4 and its earlier spellings define it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "harness/scenario/network_keys.h"
#include "recorder/model/conversation.h"
#include "recorder/model/task.h"

namespace reprise {

// What the file does not say is empty, or has Harbor's default.
struct TaskSettings {
  std::string name;

  std::string docker_image;
  std::chrono::seconds build_timeout{};
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> disk_bytes;
  uint32_t cpus = 1;
  std::string workdir;
  Environment env;
  std::optional<HealthCheck> health_check;
  TaskNetwork network;

  std::string agent_user;
  std::optional<GuestNs> agent_timeout;

  std::string verifier_user;
  GuestNs verifier_timeout;
  Environment verifier_env;
  bool verifier_reads_steps = false;
  std::vector<std::string> verifier_trusts;

  Environment solution_env;

  std::vector<Finding> notices;
};

TaskSettings read_task_settings(const TomlTable& root, const Environment& granted);

}  // namespace reprise
