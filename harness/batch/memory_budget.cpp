#include "harness/batch/memory_budget.h"

#include <algorithm>

namespace reprise {
namespace {

uint64_t total_held_bytes(const std::vector<MemoryUse>& episodes) {
  uint64_t total = 0;
  for (const MemoryUse& use : episodes) total += use.held_bytes;
  return total;
}

// What the host must have left, since episodes go on growing while one of them is given up.
uint64_t margin_bytes(const std::vector<MemoryUse>& episodes) {
  constexpr uint64_t for_the_host = 128 * mib;
  constexpr uint64_t for_each = 128 * mib;
  uint64_t total = for_the_host;
  for (const MemoryUse& use : episodes) {
    total +=
        std::min(for_each, use.need.most_bytes - std::min(use.need.most_bytes, use.held_bytes));
  }
  return total;
}

}  // namespace

// A container's processes do not descend from its worker, so what they hold cannot be seen. Its
// files are on a real disk.
MemoryNeed MemoryNeed::of(std::string task, std::string_view backend, uint64_t memory_bytes,
                          uint64_t disk_bytes) {
  const uint64_t without_disk = memory_bytes + episode_overhead_bytes;
  if (backend == "container") return {std::move(task), without_disk, without_disk};
  return {std::move(task), episode_overhead_bytes, without_disk + disk_bytes};
}

void MemoryBudget::observe(const MemoryState& state) {
  for (const MemoryUse& use : state.running) {
    uint64_t& peak = peak_bytes_[use.need.task];
    peak = std::max(peak, use.held_bytes);
  }
}

// Half as much again as it, or any episode of its task, has held.
uint64_t MemoryBudget::expected_bytes(const MemoryUse& use) const {
  const auto peak = peak_bytes_.find(use.need.task);
  const uint64_t seen = std::max(use.held_bytes, peak == peak_bytes_.end() ? 0 : peak->second);
  const uint64_t likely = std::max(use.need.least_bytes, seen + (seen / 2));
  return std::max(use.held_bytes, std::min(likely, use.need.most_bytes));
}

bool MemoryBudget::admits(const MemoryNeed& need, const MemoryState& state) const {
  if (state.running.empty()) return true;
  std::vector<MemoryUse> all = state.running;
  all.push_back({need});
  uint64_t expected = 0;
  for (const MemoryUse& use : all) {
    if (all.size() - 1 > use.need.most_beside) return false;
    expected += expected_bytes(use);
  }
  return expected <= limit_bytes_ &&
         expected - total_held_bytes(all) + margin_bytes(all) <= state.available_bytes;
}

bool MemoryBudget::is_short(const MemoryState& state) const {
  return state.running.size() > 1 && (total_held_bytes(state.running) > limit_bytes_ ||
                                      state.available_bytes < margin_bytes(state.running));
}

void halve_company(MemoryNeed& need, size_t beside) {
  need.most_beside = std::min(need.most_beside, beside) / 2;
}

}  // namespace reprise
