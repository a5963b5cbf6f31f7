// Whether what the store holds is still what was put there.
#pragma once

#include <string>
#include <vector>

#include "harness/store/entries.h"
#include "harness/store/store.h"

namespace reprise {

// The numbers of the pages that are not holes, in order.
std::vector<size_t> stored_pages(const std::filesystem::path& file);

// Adds a file to a new snapshot's folder, by which damage to the others can be found later.
void write_checksums(const std::filesystem::path& snapshot);

// A snapshot without checksums is held against its own hash trees, which cover its RAM and disk.
bool is_sound_snapshot(const std::filesystem::path& snapshot);

// Reads every blob and snapshot, which does not count as a use. Throws Interrupted.
std::vector<Entry> find_damage(const Store& store, const Caller& caller);

// "PATH is damaged", and what the user can do about it.
std::string describe_damage(const Store& store, const Entry& entry);

}  // namespace reprise
