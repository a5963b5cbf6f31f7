// Two episodes' differences as `diff` reports them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "replay/diff/episode_diff.h"

namespace reprise {

nlohmann::ordered_json diff_json(const TraceReader& first, const TraceReader& second,
                                 const EpisodeDiff& diff);

// Unless it is to be in full, each difference is cut short.
std::string diff_report_text(const TraceReader& first, const TraceReader& second,
                             const EpisodeDiff& diff, bool in_full);

}  // namespace reprise
