#include "harness/batch/capacity.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// The rest of the file's line that starts with `label`.
std::string field_of(const fs::path& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(label)) return line.substr(label.size());
  }
  return "";
}

// This process's cgroup and all above it.
std::vector<fs::path> enclosing_cgroups() {
  std::vector<fs::path> folders{"/sys/fs/cgroup"};
  for (const fs::path& name : fs::path(field_of("/proc/self/cgroup", "0::/"))) {
    folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

uint64_t usable_cores() {
  cpu_set_t allowed;
  // The call fails on a host with more cores than the set holds.
  uint64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : ::sysconf(_SC_NPROCESSORS_ONLN);
  for (const fs::path& cgroup : enclosing_cgroups()) {
    uint64_t quota_us = 0;
    uint64_t period_us = 0;
    if (std::ifstream(cgroup / "cpu.max") >> quota_us >> period_us && period_us > 0) {
      cores = std::min(cores, round_up(quota_us, period_us) / period_us);
    }
  }
  return cores;
}

uint64_t available_memory_bytes() {
  const std::string available_kib = field_of("/proc/meminfo", "MemAvailable:");
  if (available_kib.empty()) throw HostError("/proc/meminfo does not say what memory is available");
  uint64_t bytes = std::stoull(available_kib) * kib;
  for (const fs::path& cgroup : enclosing_cgroups()) {
    if (uint64_t limit_bytes = 0; std::ifstream(cgroup / "memory.max") >> limit_bytes) {
      bytes = std::min(bytes, limit_bytes);
    }
  }
  return bytes;
}

// A guest's files can outgrow what was set aside, so the host is asked as well.
bool has_memory(uint64_t needed_bytes, uint64_t reserved_bytes, uint64_t limit_bytes) {
  return reserved_bytes == 0 ||
         (reserved_bytes + needed_bytes <= limit_bytes && needed_bytes <= available_memory_bytes());
}

bool has_cores(uint64_t needed, uint64_t reserved, uint64_t limit) {
  return reserved == 0 || reserved + needed <= limit;
}

}  // namespace reprise
