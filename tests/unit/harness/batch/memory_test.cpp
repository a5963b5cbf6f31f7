#include <doctest/doctest.h>

#include "harness/batch/capacity.h"
#include "harness/batch/memory_budget.h"
#include "recorder/system/files.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

MemoryNeed usual_need(const std::string& task = "task", std::string_view backend = "tcg") {
  return MemoryNeed::of(task, backend, 2 * gib, 10 * gib);
}

// Starts episodes, each of which at once holds `held_bytes`, until no more are admitted.
MemoryState fill_host(MemoryBudget& budget, uint64_t host_bytes, uint64_t held_bytes,
                      const MemoryNeed& need = usual_need()) {
  MemoryState state{.available_bytes = host_bytes};
  while (budget.admits(need, state)) {
    REQUIRE(state.available_bytes >= held_bytes);
    state.running.push_back({need, held_bytes});
    state.available_bytes -= held_bytes;
    budget.observe(state);
  }
  return state;
}

TEST_CASE("a host takes many episodes that hold little, and few that hold much") {
  const std::map<uint64_t, size_t> counts{{0, 38}, {200 * mib, 38}, {2 * gib, 7}, {9 * gib, 1}};
  for (const auto& [held_bytes, count] : counts) {
    MemoryBudget budget(UINT64_MAX);
    const MemoryState state = fill_host(budget, 24 * gib, held_bytes);
    CHECK(state.running.size() == count);
    CHECK_FALSE(budget.is_short(state));
  }
}

TEST_CASE("the user's limit holds episodes back too, but one always runs") {
  MemoryBudget budget(2 * gib);
  CHECK(fill_host(budget, 24 * gib, 100 * mib).running.size() == 4);
  MemoryBudget tiny(1);
  CHECK(fill_host(tiny, mib, 0).running.size() == 1);
}

TEST_CASE("a container counts with all its memory, since its use cannot be seen") {
  MemoryBudget budget(10 * gib);
  CHECK(fill_host(budget, 24 * gib, 0, usual_need("task", "container")).running.size() == 4);
}

TEST_CASE("what an episode has held is set aside for the next of its task") {
  MemoryBudget budget(UINT64_MAX);
  budget.observe({{{usual_need("large"), 4 * gib}}});
  const MemoryState state{{{usual_need("small"), 100 * mib}}, 5 * gib};
  CHECK(budget.admits(usual_need("small"), state));
  CHECK_FALSE(budget.admits(usual_need("large"), state));
}

TEST_CASE("memory is short before it is gone, and never for an episode that runs alone") {
  const MemoryUse use{usual_need(), gib};
  const MemoryBudget budget(3 * gib);
  CHECK_FALSE(budget.is_short({{use, use}, gib}));
  CHECK(budget.is_short({{use, use}, 300 * mib}));
  CHECK(budget.is_short({{use, use, use, use}, 20 * gib}));
  CHECK_FALSE(budget.is_short({{{usual_need(), 9 * gib}}, 0}));
}

TEST_CASE("an episode that was given up gets half the company each time, down to none") {
  MemoryBudget budget(UINT64_MAX);
  MemoryNeed need = usual_need();
  size_t beside = 9;
  for (const size_t expected : {4, 2, 1, 0}) {
    halve_company(need, beside);
    beside = fill_host(budget, 24 * gib, 0, need).running.size() - 1;
    CHECK(beside == expected);
  }
  CHECK_FALSE(budget.admits(usual_need(), {{{need}}, 24 * gib}));
  CHECK_FALSE(budget.admits(need, {{{usual_need()}}, 24 * gib}));
}

TEST_CASE("the available memory is the least that the host or an enclosing cgroup has left") {
  const TemporaryFolder root;
  const auto put = [&](const std::string& name, std::string_view text) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    write_file(root.path() / name, text);
  };
  put("proc/meminfo", "MemTotal: 90 kB\nMemAvailable:    50 kB\n");
  put("proc/self/cgroup", "4:memory:/old\n0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  CHECK(available_memory_bytes(root.path()) == 50 * kib);

  put("sys/fs/cgroup/job/memory.max", "9000\n");
  put("sys/fs/cgroup/job/memory.current", "8000\n");
  put("sys/fs/cgroup/job/memory.stat", "file 7000\ninactive_file 2000\nactive_file 500\n");
  CHECK(available_memory_bytes(root.path()) == 3500);
  put("sys/fs/cgroup/job/memory.high", "8000\n");
  CHECK(available_memory_bytes(root.path()) == 2500);

  put("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "1000\n");
  put("sys/fs/cgroup/memory/old/memory.usage_in_bytes", "1200\n");
  CHECK(available_memory_bytes(root.path()) == 0);
  put("sys/fs/cgroup/memory/old/memory.stat", "inactive_file 1\ntotal_inactive_file 300\n");
  CHECK(available_memory_bytes(root.path()) == 100);
}

}  // namespace
}  // namespace reprise
