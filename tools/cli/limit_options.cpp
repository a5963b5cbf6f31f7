#include "tools/cli/limit_options.h"

#include <fmt/format.h>

#include "harness/host/quantities.h"
#include "recorder/system/errors.h"

namespace reprise {

void declare_jobs_option(Command& command, LimitOptions& options) {
  command.option("-j,--jobs", "N", options.jobs, "Episodes at once (one for each core)");
}

void declare_limit_options(Command& command, LimitOptions& options) {
  options.retries = 2;
  declare_jobs_option(command, options);
  command.option("--host-memory", "SIZE", options.host_memory,
                 "Memory for all running episodes (what is available)");
  command.option("--retries", "N", options.retries, "Further attempts after a harness error (2)");
}

PoolLimits limits_from(const LimitOptions& options) {
  const std::optional<uint64_t> memory_bytes =
      options.host_memory ? parse_size(*options.host_memory) : PoolLimits().memory_bytes;
  if (!memory_bytes) {
    throw InputError(fmt::format("--host-memory: '{}' is not a size such as 16G",
                                 options.host_memory.value_or("")));
  }
  return {.jobs = count_in_range("-j", options.jobs.value_or(usable_cores())),
          .memory_bytes = *memory_bytes,
          .retries = count_in_range("--retries", options.retries, 0)};
}

uint64_t count_in_range(std::string_view option, uint64_t count, uint64_t least) {
  constexpr uint64_t most = 100'000;
  if (count >= least && count <= most) return count;
  throw InputError(fmt::format("{}: {} is not between {} and {}", option, count, least, most));
}

}  // namespace reprise
