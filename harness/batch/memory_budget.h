// How many episodes fit into the host's memory at once.
//
// A guest's RAM and its disk both take the host's memory, but only as far as the guest fills them,
// and few guests do. So each episode counts with what it holds and is likely to take still. If that
// was too hopeful, the caller gives up the youngest episode and runs it again later.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/system/units.h"

namespace reprise {

// For QEMU, the recorder, the guest's kernel and the first of what the guest's programs take.
inline constexpr uint64_t episode_overhead_bytes = 512 * mib;

struct MemoryNeed {
  std::string task;               // episodes of one task are expected to need about the same
  uint64_t least_bytes = 0;       // is set aside however little it holds
  uint64_t most_bytes = 0;        // it cannot take more
  size_t most_beside = SIZE_MAX;  // other episodes, once it has been given up

  static MemoryNeed of(std::string task, std::string_view backend, uint64_t memory_bytes,
                       uint64_t disk_bytes);
};

struct MemoryUse {
  MemoryNeed need;
  uint64_t held_bytes = 0;
};

// The running episodes at one moment, and what the host has left beside them.
struct MemoryState {
  std::vector<MemoryUse> running;
  uint64_t available_bytes = 0;
};

class MemoryBudget {
 public:
  // The limit is the user's, for all running episodes together.
  explicit MemoryBudget(uint64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  // Learns how much each task takes.
  void observe(const MemoryState& state);

  // Whether the episode may start. One always may.
  bool admits(const MemoryNeed& need, const MemoryState& state) const;

  // Whether an episode must be given up. The last one never is.
  bool is_short(const MemoryState& state) const;

 private:
  uint64_t expected_bytes(const MemoryUse& use) const;

  uint64_t limit_bytes_;
  std::map<std::string, uint64_t> peak_bytes_;  // by task
};

// Halves the company that an episode gets, of the `beside` others that ran when it was given up. So
// it runs alone at last, and is then left to finish.
void halve_company(MemoryNeed& need, size_t beside);

}  // namespace reprise
