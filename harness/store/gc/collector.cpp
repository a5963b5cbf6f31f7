#include "harness/store/gc/collector.h"

#include <algorithm>

namespace reprise {
namespace {

namespace fs = std::filesystem;

bool is_due(const StoreItem& item, const GcRequest& request, uint64_t left_bytes) {
  if (!request.older_than && !request.max_bytes) {
    return item.worth == Worth::cache ||
           (item.worth == Worth::unused && item.missing_trace_needs_it);
  }
  return item.worth <= request.up_to &&
         ((request.older_than &&
           fs::file_time_type::clock::now() - item.last_used >= *request.older_than) ||
          (request.max_bytes && left_bytes > *request.max_bytes));
}

// Calls `take_away` unless the entry is in use. One that has been used since the inventory may be
// needed by a trace that is newer than that.
bool remove_if_idle(const Store& store, const Entry& entry, fs::file_time_type last_used,
                    const std::function<void(const fs::path&, std::error_code&)>& take_away) {
  const EntryClaims claims(store.root());
  const fs::path path = store.root() / entry;
  std::error_code failure;
  if (!claims.try_claim(entry) || fs::last_write_time(path, failure) != last_used) return false;
  take_away(path, failure);
  return !failure;
}

void update_notes(const Store& store, const TraceNeeds& needs, bool forget_missing) {
  for (const TraceNote& note : needs.unnoted) add_note(store, note);
  if (!forget_missing) return;
  for (const MissingTrace& trace : needs.missing) {
    remove_if_idle(
        store, trace.note.entry(), trace.last_used,
        [](const fs::path& path, std::error_code& failure) { fs::remove(path, failure); });
  }
}

GcResult remove_due(const Store& store, const GcRequest& request, std::vector<StoreItem> items,
                    const TraceNeeds& needs) {
  GcResult result;
  std::set<Entry> held_for_missing;
  if (!request.forget_missing) {
    for (const MissingTrace& trace : needs.missing) result.missing_from.insert(trace.note.folder);
    for (StoreItem& item : items) {
      if (!item.missing_trace_needs_it) continue;
      if (item.worth <= Worth::unused) held_for_missing.insert(item.entry);
      item.worth = Worth::needed;
    }
  }
  std::ranges::sort(items, {},
                    [](const StoreItem& item) { return std::pair(item.worth, item.last_used); });

  // An entry goes at one stroke, into a folder that is then cleared away.
  const Scratch bin = store.scratch();
  const auto move_to_bin = [&](const fs::path& path, std::error_code& failure) {
    fs::rename(path, bin.path() / std::to_string(result.removed.size()), failure);
  };
  for (const StoreItem& item : items) result.left_bytes += item.size_bytes;
  for (const StoreItem& item : items) {
    const bool due = is_due(item, request, result.left_bytes);
    if (due && (request.dry_run ? !EntryClaims(store.root()).is_held(item.entry)
                                : remove_if_idle(store, item.entry, item.last_used, move_to_bin))) {
      result.removed.push_back(item);
      result.freed_bytes += item.size_bytes;
      result.left_bytes -= item.size_bytes;
      continue;
    }
    if (due) ++result.in_use;
    if (held_for_missing.contains(item.entry)) result.held_for_missing_bytes += item.size_bytes;
  }
  return result;
}

}  // namespace

// The notes come last, since the disk may have no room for one until then.
GcResult collect_garbage(const Store& store, const GcRequest& request) {
  auto [items, needs] = take_inventory(store);
  GcResult result = remove_due(store, request, std::move(items), needs);
  if (!request.dry_run) update_notes(store, needs, request.forget_missing);
  return result;
}

}  // namespace reprise
