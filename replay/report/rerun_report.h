// What `rerun` prints and writes.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tools/rerun/item.h"

namespace reprise {

// The new episode as `run` prints it, and how it compares with the recording.
void print_rerun(const RerunItem& item, const TraceReader& rerun);
void print_rerun_json(const RerunItem& item, const TraceReader& rerun);

// Each trace that changed or failed, and the counts.
void print_reruns(const std::vector<RerunItem>& items, uint64_t harness_errors);
nlohmann::ordered_json reruns_json(const std::vector<RerunItem>& items, uint64_t harness_errors);

// A test case for each trace that was not skipped.
void write_reruns_junit(const std::filesystem::path& path, const std::vector<RerunItem>& items);

}  // namespace reprise
