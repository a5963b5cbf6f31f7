// How much memory and disk an episode may have.
#pragma once

#include <cstdint>

#include "recorder/system/units.h"

namespace reprise {

inline constexpr uint64_t default_memory_bytes = 2 * gib;
inline constexpr uint64_t default_disk_bytes = 10 * gib;

// Throws InputError.
void check_sizes(uint64_t memory_bytes, uint64_t disk_bytes);

}  // namespace reprise
