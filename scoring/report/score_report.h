// What `score` reports and writes.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "scoring/report/sample_set.h"
#include "scoring/scores.h"

namespace reprise {

std::string scores_text(const Scores& scores, bool by_task);
nlohmann::ordered_json scores_json(const Scores& scores, const Caveats& caveats);

// A row for each agent and task.
void write_scores_csv(const std::filesystem::path& path, const Scores& scores);

// A test case for each episode that has a verdict or an error, and for each unreadable trace.
void write_scores_junit(const std::filesystem::path& path, std::span<const Sample> samples,
                        const Caveats& caveats);

}  // namespace reprise
