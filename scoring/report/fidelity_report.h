// What `fidelity` prints.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "scoring/results_table.h"
#include "scoring/report/trace_fidelity.h"

namespace reprise {

struct TableFidelity {
  Fidelity fidelity;
  std::vector<UnpairedRow> unpaired;
};

void print_fidelity(const TraceFidelity& result);
void print_fidelity(const TableFidelity& result);
nlohmann::ordered_json fidelity_json(const TraceFidelity& result);
nlohmann::ordered_json fidelity_json(const TableFidelity& result);

}  // namespace reprise
