// Frees a store, beside any episodes that are using it.
#pragma once

#include <chrono>
#include <optional>

#include "harness/store/gc/inventory.h"

namespace reprise {

// With neither an age nor a size, all caches go, and what `forget_missing` leaves unused.
struct GcRequest {
  std::optional<std::chrono::seconds> older_than;  // since the last use
  std::optional<uint64_t> max_bytes;
  Worth up_to = Worth::unused;
  bool forget_missing = false;  // traces that cannot be found need nothing from now on
  bool dry_run = false;
};

struct GcResult {
  std::vector<StoreItem> removed;
  uint64_t freed_bytes = 0;
  uint64_t left_bytes = 0;
  uint64_t in_use = 0;  // entries that would have gone

  // Where traces were that cannot be found, and what is kept for them alone. Both are empty once
  // those traces are forgotten.
  std::set<std::filesystem::path> missing_from;
  uint64_t held_for_missing_bytes = 0;
};

GcResult collect_garbage(const Store& store, const GcRequest& request);

}  // namespace reprise
