// What this host has for workers within the limits of its cgroups, and what they may take of it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>

namespace reprise {

struct PoolLimits {
  uint64_t jobs = 1;
  uint64_t memory_bytes = UINT64_MAX;  // one job runs even if it needs more
  uint64_t retries = 0;                // of each job, after a failure of the host
};

uint64_t usable_cores();

// What could be had now without swapping: the least that the host, or any cgroup that this process
// is in, has left. /proc and /sys are looked for under `root`.
uint64_t available_memory_bytes(const std::filesystem::path& root = "/");

// What a process and its descendants hold that the kernel cannot drop, as it can a file's pages.
uint64_t held_memory_bytes(pid_t process);

}  // namespace reprise
