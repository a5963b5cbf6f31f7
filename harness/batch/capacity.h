// What this host has for a batch, within the limits of its cgroups.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>

namespace reprise {

uint64_t usable_cores();

// Whether an episode can start beside those for which `reserved` cores are set aside. One with more
// CPUs than there are cores runs alone.
bool has_cores(uint64_t needed, uint64_t reserved, uint64_t limit);

// What could be had now without swapping: the least that the host, or any cgroup that this process
// is in, has left. /proc and /sys are looked for under `root`.
uint64_t available_memory_bytes(const std::filesystem::path& root = "/");

// What a process and its descendants hold that the kernel cannot drop, as it can a file's pages.
uint64_t held_memory_bytes(pid_t process);

}  // namespace reprise
