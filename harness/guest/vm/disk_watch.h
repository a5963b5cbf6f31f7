// Has a machine's kernel say what was written to the disk that holds the upper layer.
//
// fanotify gives the names that came and went. It is silent about a store through a mapping, and
// would cost an event for every write, so an eBPF program gives the inodes that changed.
#pragma once

#include <filesystem>
#include <memory>

#include "harness/guest/layer.h"

namespace reprise::guest {

// The folder must be on ext4. Call it once: the eBPF program stays for as long as the daemon lives.
std::unique_ptr<LayerWatch> watch_disk(const std::filesystem::path& folder);

}  // namespace reprise::guest
