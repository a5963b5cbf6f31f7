// What `fidelity` reports.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "scoring/report/trace_fidelity.h"
#include "scoring/results_table.h"

namespace reprise {

struct TableFidelity {
  Fidelity fidelity;
  std::vector<UnpairedRow> unpaired;
};

std::string fidelity_text(const TraceFidelity& result);
std::string fidelity_text(const TableFidelity& result);
nlohmann::ordered_json fidelity_json(const TraceFidelity& result);
nlohmann::ordered_json fidelity_json(const TableFidelity& result);

}  // namespace reprise
