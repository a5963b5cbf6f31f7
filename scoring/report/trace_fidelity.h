// The episodes under one folder against those under another.
#pragma once

#include "scoring/comparison.h"
#include "scoring/report/sample_set.h"

namespace reprise {

struct TraceFidelity {
  std::vector<Sample> sandbox;  // with those that have no pair
  Comparison comparison;
  std::optional<Comparison> ceiling;  // with a repeat of the real side in the sandbox's place
  Caveats caveats;
};

TraceFidelity compare_folders(const std::filesystem::path& sandbox_folder,
                              const std::filesystem::path& real_folder,
                              const std::optional<std::filesystem::path>& repeat_folder);

}  // namespace reprise
