// An episode in the Agent Trajectory Interchange Format, version 1.8. docs/export.md gives the
// mapping.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "recorder/trace/reader.h"

namespace reprise {

nlohmann::ordered_json atif_trajectory(const TraceReader& trace);

}  // namespace reprise
