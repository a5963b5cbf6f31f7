// What this host has for a batch, within the limits of its cgroups (version 2).
#pragma once

#include <cstdint>

#include "recorder/system/units.h"

namespace reprise {

// For QEMU, the recorder, the guest's kernel and the first of the files that the guest writes.
inline constexpr uint64_t episode_overhead_bytes = 512 * mib;

uint64_t usable_cores();

// What could be had now without swapping.
uint64_t available_memory_bytes();

// Whether an episode can start beside those for which `reserved_bytes` are set aside. One always
// can.
bool has_memory(uint64_t needed_bytes, uint64_t reserved_bytes, uint64_t limit_bytes);

// The same for cores: an episode with more CPUs than there are cores runs alone.
bool has_cores(uint64_t needed, uint64_t reserved, uint64_t limit);

}  // namespace reprise
