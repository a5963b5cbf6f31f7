// What the daemon is handed when it starts as the first process of a container.
#pragma once

namespace reprise::guest {

inline constexpr const char* container_argument = "--in-container";

// The host's socket is on link_descriptor, and carries the frames of recorder/probe/link.h.
// Descriptor 4 is the daemon's own program, which podman runs from there.
inline constexpr int lower_layer_descriptor = 5;
inline constexpr int upper_layer_descriptor = 6;

}  // namespace reprise::guest
