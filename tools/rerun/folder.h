// Reruns a folder of traces into another with the same layout, each in a process of its own.
#pragma once

#include "harness/batch/scheduler.h"
#include "tools/rerun/item.h"
#include "tools/rerun/options.h"

namespace reprise {

struct RerunFolders {
  std::filesystem::path input;
  std::filesystem::path output;
  bool keep = true;    // or else each rerun is deleted once it is compared
  bool force = false;  // replace traces in the output that are not the reruns asked for
};

// Throws an InputError, which names the option, if one folder lies in the other.
void check_apart(const RerunFolders& folders, std::string_view option);

// Settles the items that are pending, and returns how many attempts ended in a harness error. After
// an interrupt it returns once the running ones have wound up.
uint64_t rerun_folder(std::vector<RerunItem>& items, const RerunFolders& folders,
                      const RerunOptions& options, const BatchLimits& limits, const Caller& caller);

}  // namespace reprise
