// The options of a command that has many workers.
#pragma once

#include <string_view>

#include "harness/batch/capacity.h"
#include "tools/cli/command.h"

namespace reprise {

struct LimitOptions {
  std::optional<uint64_t> jobs;
  std::optional<std::string> host_memory;
  uint64_t retries = 0;
};

// -j alone.
void declare_jobs_option(Command& command, LimitOptions& options);

// -j, --host-memory and --retries, for a command that records episodes into a folder.
void declare_limit_options(Command& command, LimitOptions& options);

// These throw InputError.
PoolLimits limits_from(const LimitOptions& options);
uint64_t count_in_range(std::string_view option, uint64_t count, uint64_t least = 1);

}  // namespace reprise
