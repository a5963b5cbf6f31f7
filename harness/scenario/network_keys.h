// What task.toml says of the network: network_mode, allowed_hosts and the older allow_internet.
#pragma once

#include "harness/host/toml_table.h"
#include "recorder/model/conversation.h"
#include "recorder/model/task.h"

namespace reprise {

struct TaskNetwork {
  NetworkMode mode = NetworkMode::everywhere;
  std::vector<std::string> allowed_hosts;

  bool operator==(const TaskNetwork&) const = default;
};

// Harbor lets the agent and the verifier each have their own. An episode has one: the narrowest.
TaskNetwork read_task_network(const TomlTable& root, std::vector<Finding>& notices);

}  // namespace reprise
