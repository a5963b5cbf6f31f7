// What this host has for a batch, within the limits of its cgroups (version 2).
#pragma once

#include <cstdint>

namespace reprise {

uint64_t usable_cores();

// What could be had now without swapping.
uint64_t available_memory_bytes();

}  // namespace reprise
