// A recorded episode, run live once more. docs/rerun.md describes it.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "harness/episode/host_settings.h"
#include "harness/scenario/scenario.h"
#include "harness/store/store.h"
#include "recorder/trace/destination.h"
#include "recorder/trace/reader.h"

namespace reprise {

// What is not set here stays as it was recorded.
struct RerunSettings {
  std::optional<std::string> backend;
  std::optional<uint64_t> seed;
  std::optional<std::chrono::sys_seconds> date;
  std::optional<uint64_t> max_data_bytes;
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> disk_bytes;
  std::optional<GuestNs> gap;
  std::optional<double> timeout_multiplier;
  std::optional<std::string> reward;

  // Runs against the recorded model replies, in place of the recorded actions.
  std::optional<std::string> agent;
  std::map<std::string, std::string> agent_options;

  std::optional<std::string> policy;  // in place of the user's layer
  HostSettings host;
};

// Verifies the trace first. Given no scenario, the task and the image are those of its header.
// Errors are as record_episode's.
Conclusion rerun_episode(const Store& store, const TraceReader& recorded,
                         const RerunSettings& settings, const std::optional<Scenario>& scenario,
                         const TraceDestination& destination, const Caller& caller);

// Whether `other` is what rerun_episode would record now, from a scenario with this digest. It
// never is with an agent, whose code no trace holds.
bool is_such_a_rerun(const TraceReader& other, const TraceReader& recorded,
                     const RerunSettings& settings, const std::string& scenario_digest);

}  // namespace reprise
