// Traces with all that they need on another host.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <vector>

#include "harness/store/store.h"

namespace reprise {

struct PackContents {
  std::vector<std::filesystem::path> traces;
  size_t blobs = 0;
  size_t snapshots = 0;
};

// `traces` has each file under its path in the pack. They are verified first, with all that they
// need of the store, and damage is DamagedData.
PackContents write_pack(const Store& store,
                        const std::map<std::filesystem::path, std::filesystem::path>& traces,
                        const std::function<void(std::string_view)>& write, const Caller& caller);

// Puts the traces into the folder, and the rest into the store, once all has been checked. Throws
// DamagedData, or InputError for a file that is not a pack, is past a limit, or would replace a
// file.
PackContents unpack(const Store& store, const std::filesystem::path& pack,
                    const std::filesystem::path& folder, bool force, const Caller& caller);

}  // namespace reprise
