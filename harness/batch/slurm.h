// A batch as a Slurm job array, in which each job is one shard.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/episode/settings.h"
#include "harness/host/caller.h"

namespace reprise {

struct JobArray {
  std::vector<std::string> command;
  GivenSettings options;  // of the command. Each job adds its --shard
  uint64_t jobs = 1;
  uint64_t cores = 1;  // of each job
  uint64_t memory_bytes = 0;
  std::filesystem::path log_folder;
  std::vector<std::string> sbatch_options;  // they override ours
};

// Returns the array's job id. Throws HostError with what sbatch said.
uint64_t submit(const JobArray& array, const Caller& caller);

}  // namespace reprise
