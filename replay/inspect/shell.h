// A person's visit to the machine as it was after a step: one more step, which is theirs.
#pragma once

#include <optional>

#include "harness/episode/host_settings.h"
#include "harness/store/store.h"
#include "recorder/trace/destination.h"
#include "recorder/trace/reader.h"

namespace reprise {

struct Visit {
  uint32_t step = 0;
  std::optional<TraceDestination> fork;  // none: it is recorded nowhere
  std::optional<std::string> script;     // none: a session at the terminal on standard input
  HostSettings host;
};

// The header under which a person works: no budget and no rule, and the hosts that the policy
// allowed.
EpisodeHeader for_a_person(EpisodeHeader header);

struct VisitResult {
  std::optional<Step> step;              // none only if a fork's conclusion says why
  std::optional<Conclusion> conclusion;  // of the fork, whose verifier has run
};

// After the verifier's step, the visitor has the verifier's view, user and environment.
VisitResult pay_visit(const Store& store, const TraceReader& trace, const Visit& visit,
                      const Caller& caller);

}  // namespace reprise
