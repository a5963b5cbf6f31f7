// What the traces that a store has seen need of it, and which of them it can still find.
#pragma once

#include <set>
#include <vector>

#include "harness/store/trace_notes.h"

namespace reprise {

// A note whose folder has no trace with its needs. That trace may have been deleted, or moved, or
// be on a disk that is not mounted: only the user knows.
struct MissingTrace {
  TraceNote note;
  std::filesystem::file_time_type last_used;  // of the note
};

struct TraceNeeds {
  std::set<Entry> of_found;  // with those that are being recorded, or are there and cannot be read
  std::vector<MissingTrace> missing;
  std::vector<TraceNote> unnoted;  // for traces that were put into a known folder by other means
};

// It reads every trace in the known folders, holds nothing, and counts as no use.
TraceNeeds find_needs(const Store& store);

}  // namespace reprise
