// An episode as `run` and `show` print it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "recorder/trace/reader.h"
#include "tools/cli/command.h"

namespace reprise {

nlohmann::ordered_json findings_json(const TraceReader& trace);

// Given a step, the other steps are left out. One step is in memory at a time.
void print_episode_json(const TraceReader& trace, std::optional<uint32_t> only_step = std::nullopt);

// The same, with the members of `more` beside the episode's.
void print_episode_json(const TraceReader& trace, std::optional<uint32_t> only_step,
                        const nlohmann::ordered_json& more);

// A line for each step, and the outcome.
void print_episode_summary(const TraceReader& trace);

// What a command prints, and exits with, once it has recorded an episode.
ExitStatus report_episode(const std::filesystem::path& trace, const Conclusion& conclusion,
                          bool json);

// Each step with the start and end of its output or, given a step, that one in full.
void print_episode(const TraceReader& trace, std::optional<uint32_t> only_step);

// Over all model calls. The last two are parts of the input.
struct TokenTotals {
  int64_t input = 0;
  int64_t output = 0;
  int64_t cached = 0;
  int64_t cache_write = 0;
};

TokenTotals token_totals(const TraceReader& trace);

}  // namespace reprise
