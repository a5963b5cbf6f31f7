#include "harness/machine/sizes.h"

#include <fmt/format.h>

#include "harness/host/quantities.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr uint64_t least_bytes = 64 * mib;

void check_size(std::string_view what, uint64_t size_bytes, uint64_t most_bytes) {
  if (size_bytes >= least_bytes && size_bytes <= most_bytes) return;
  throw InputError(fmt::format("{} of {} is outside the limits, {} to {}", what,
                               format_size(size_bytes), format_size(least_bytes),
                               format_size(most_bytes)));
}

}  // namespace

void check_sizes(uint64_t memory_bytes, uint64_t disk_bytes) {
  check_size("a memory", memory_bytes, 64 * gib);
  check_size("a disk", disk_bytes, 256 * gib);
}

}  // namespace reprise
