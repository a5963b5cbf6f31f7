// The limits that commands have on every back end. Tasks are written for Docker, so they are its.
#pragma once

#include <algorithm>
#include <cstdint>

#include "recorder/system/units.h"

namespace reprise::guest {

inline constexpr uint64_t max_open_files = 1'048'576;

// Docker has no such limit. This one stops a shell's fork bomb well before the memory runs out.
constexpr uint64_t max_processes(uint64_t memory_bytes) {
  return std::max<uint64_t>(2048, memory_bytes / (512 * kib));
}

}  // namespace reprise::guest
