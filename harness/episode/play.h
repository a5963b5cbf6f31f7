// Lets an agent drive an episode.
#pragma once

#include "harness/agents/agent.h"
#include "harness/episode/episode.h"

namespace reprise {

struct Scenario;

// From where the episode stands to its seal. What goes wrong on the way is in the conclusion.
Conclusion play(Episode& episode, Agent& agent);

// Plans, opens and plays a new episode. What goes wrong before the first step is thrown, and leaves
// the destination as it was.
Conclusion record_episode(const Store& store, const Scenario& scenario, const EpisodeSpec& spec,
                          const HostSettings& host, Agent& agent,
                          const TraceDestination& destination, const Caller& caller);

}  // namespace reprise
