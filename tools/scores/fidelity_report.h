// What `fidelity` prints.
#pragma once

#include "scoring/comparison.h"
#include "scoring/results_table.h"
#include "tools/scores/sample_set.h"

namespace reprise {

struct TraceFidelity {
  Comparison comparison;
  std::optional<Comparison> ceiling;  // with a repeat of the real side in the sandbox's place
  Caveats caveats;
};

struct TableFidelity {
  Fidelity fidelity;
  std::vector<UnpairedRow> unpaired;
};

void print_fidelity(const TraceFidelity& result);
void print_fidelity(const TableFidelity& result);
void print_fidelity_json(const TraceFidelity& result);
void print_fidelity_json(const TableFidelity& result);

}  // namespace reprise
