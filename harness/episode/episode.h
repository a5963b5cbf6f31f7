// Records one episode: the set-up, the agent's steps, the verifier and the seal.
#pragma once

#include <chrono>
#include <optional>

#include "harness/agents/agent.h"
#include "harness/episode/host_settings.h"
#include "harness/scenario/scenario.h"
#include "harness/store/store.h"
#include "recorder/trace/destination.h"

namespace reprise {

class StepRunner;
class TraceWriter;

// What is set here overrides the scenario.
struct EpisodeSettings {
  std::string backend = "tcg";
  std::string agent;  // its name and options, for the trace
  std::map<std::string, std::string> agent_options;
  uint64_t seed = 0;
  std::optional<std::chrono::sys_seconds> date;  // none: now
  uint64_t max_data_bytes = head_data_bytes;
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> disk_bytes;
  GuestNs gap{1'000'000'000};
  double timeout_multiplier = 1;
  std::optional<uint64_t> max_steps;
  std::optional<uint64_t> max_tokens;
  std::optional<GuestNs> agent_timeout;
  std::optional<std::string> reward;  // the name of the one that counts
  std::vector<std::string> policies;  // as in EpisodeHeader
  Faults faults;
  HostSettings host;
};

// The header of a new episode. What the store lacks is made.
EpisodeHeader plan_episode(const Store& store, const Scenario& scenario,
                           const EpisodeSettings& settings, const Notify& notify);

// Keeps the header's image, sizes and faults, and fills in the rest of its machine and provenance
// for its back end, as this Reprise would today.
void prepare_machine(const Store& store, EpisodeHeader& header, const Notify& notify);

// What goes wrong before the first step is thrown, and leaves the destination as it was. From then
// on the trace is sealed whatever happens, and the conclusion says what did.
Conclusion record_episode(const Store& store, const Scenario& scenario,
                          const EpisodeSettings& settings, Agent& agent,
                          const TraceDestination& destination, const Notify& notify);

// The same from a header.
Conclusion record_episode(const Store& store, const EpisodeHeader& header,
                          const HostSettings& settings, Agent& agent,
                          const TraceDestination& destination, const Notify& notify,
                          const std::vector<Finding>& notices = {});

// Takes an episode from where it stands to its seal, with the set-up if that is not in the trace.
Conclusion finish_episode(StepRunner& steps, TraceWriter& trace, const EpisodeHeader& header,
                          const HostSettings& settings, Agent& agent, const Notify& notify);

// Does nothing without a key. A failure is a HostError, and leaves the trace whole and unsigned.
void sign_trace(TraceWriter& trace, const std::optional<SigningKey>& key);

// An episode that may roll back gets temporary checkpoints if it is to keep none. Throws InputError
// if its back end cannot do what it asks for.
Checkpoints checkpoints_for(const EpisodeHeader& header, const HostSettings& settings);

}  // namespace reprise
