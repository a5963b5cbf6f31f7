// What `rerun` reports.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "recorder/output/text_lines.h"
#include "replay/rerun/selection.h"

namespace reprise {

// The new episode as `run` reports it, and how it compares with the recording.
std::string rerun_text(const RerunItem& item, const TraceReader& rerun);
void write_rerun_json(const RerunItem& item, const TraceReader& rerun, const TextSink& write);

// Each trace that changed or failed, and the counts.
std::string reruns_text(const std::vector<RerunItem>& items, uint64_t harness_errors);
nlohmann::ordered_json reruns_json(const std::vector<RerunItem>& items, uint64_t harness_errors);

// A test case for each trace that was not skipped.
void write_reruns_junit(const std::filesystem::path& path, const std::vector<RerunItem>& items);

}  // namespace reprise
