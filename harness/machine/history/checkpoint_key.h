// The names of checkpoints. A key names a state with the way to it, since calls that are under way
// carry their numbers. It leaves out all else of a trace, so a fork or a rerun finds the
// checkpoints of its origin.
//
// Keys never change: a stored kvm trace cannot be forked without its checkpoints.
#pragma once

#include <optional>

#include "recorder/model/episode.h"

namespace reprise {

// A step on the way to another, with what tells its state from any other.
struct Waypoint {
  uint32_t step = 0;
  uint64_t first_call = 0;
  std::optional<Sha256> digest;
  GuestNs started;
  int64_t wall_ns = 0;
  Sha256 key;  // of its checkpoint
};

// Of the machine that an episode starts with.
Sha256 first_checkpoint_key(const EpisodeHeader& header);

Sha256 next_checkpoint_key(const Sha256& parent, const Waypoint& step);

}  // namespace reprise
