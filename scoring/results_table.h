// A table of results from anywhere, with the columns task, agent, real, sandbox and perhaps trial.
#pragma once

#include "recorder/system/units.h"
#include "scoring/fidelity.h"

namespace reprise {

inline constexpr uint64_t max_table_bytes = 8 * mib;

struct UnpairedRow {
  size_t line = 0;
  std::string task;
  std::string agent;
  std::string reason;
};

struct ResultsTable {
  std::vector<PairedScore> pairs;
  std::vector<double> sandbox_only;
  std::vector<UnpairedRow> unpaired;  // every row that lacks a score
};

// Throws InputError, with `name` and the line, for whatever it would have to guess at.
ResultsTable parse_results_table(std::string_view bytes, const std::string& name);

}  // namespace reprise
