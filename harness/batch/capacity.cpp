#include "harness/batch/capacity.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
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

uint64_t number_after(const fs::path& path, std::string_view label) {
  return std::strtoull(field_of(path, label).c_str(), nullptr, 10);
}

// This process's cgroup and all above it. Only version 1 has a tree for each controller.
std::vector<fs::path> enclosing_cgroups(const fs::path& root, const std::string& controller = "") {
  std::vector<fs::path> folders{root / "sys/fs/cgroup" / controller};
  const std::string label = ":" + controller + ":/";
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const size_t start = line.find(label);
    if (start == std::string::npos) continue;
    for (const fs::path& name : fs::path(line.substr(start + label.size()))) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

struct MemoryFiles {
  const char* controller;
  const char* limit;
  const char* usage;
  std::string_view stat_prefix;
};

constexpr std::array<MemoryFiles, 3> memory_files{{
    {"", "memory.max", "memory.current", ""},
    {"", "memory.high", "memory.current", ""},
    {"memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
}};

// A cgroup's usage counts cached files, which the kernel drops when it needs their room.
uint64_t room_bytes_in(const fs::path& cgroup, const MemoryFiles& files) {
  uint64_t limit = 0;
  if (!(std::ifstream(cgroup / files.limit) >> limit)) return UINT64_MAX;
  uint64_t used = number_after(cgroup / files.usage, "");
  for (const char* cache : {"active_file ", "inactive_file "}) {
    used -= std::min(used,
                     number_after(cgroup / "memory.stat", std::string(files.stat_prefix) + cache));
  }
  return limit - std::min(limit, used);
}

}  // namespace

uint64_t usable_cores() {
  cpu_set_t allowed;
  // The call fails on a host with more cores than the set holds.
  uint64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : ::sysconf(_SC_NPROCESSORS_ONLN);
  for (const fs::path& cgroup : enclosing_cgroups("/")) {
    uint64_t quota_us = 0;
    uint64_t period_us = 0;
    if (std::ifstream(cgroup / "cpu.max") >> quota_us >> period_us && period_us > 0) {
      cores = std::min(cores, round_up(quota_us, period_us) / period_us);
    }
  }
  return cores;
}

uint64_t available_memory_bytes(const fs::path& root) {
  const std::string available_kib = field_of(root / "proc/meminfo", "MemAvailable:");
  if (available_kib.empty()) throw HostError("/proc/meminfo does not say what memory is available");
  uint64_t bytes = std::stoull(available_kib) * kib;
  for (const MemoryFiles& files : memory_files) {
    for (const fs::path& cgroup : enclosing_cgroups(root, files.controller)) {
      bytes = std::min(bytes, room_bytes_in(cgroup, files));
    }
  }
  return bytes;
}

// It follows the children of first threads, which is where a worker starts its programs.
uint64_t held_memory_bytes(pid_t process) {
  const fs::path folder = fs::path("/proc") / std::to_string(process);
  uint64_t bytes = 0;
  for (const char* label : {"RssAnon:", "RssShmem:", "VmPTE:"}) {
    bytes += number_after(folder / "status", label) * kib;
  }
  std::ifstream children(folder / "task" / std::to_string(process) / "children");
  for (pid_t child = 0; children >> child;) bytes += held_memory_bytes(child);
  return bytes;
}

}  // namespace reprise
