// A trace's new grades as `regrade` reports them. The last grade is that of the final state.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "replay/regrade/regrade.h"

namespace reprise {

bool grade_changed(const TraceReader& trace, const Grade& grade);

nlohmann::ordered_json grades_json(const TraceReader& trace, const std::vector<Grade>& grades);
std::string grades_text(const TraceReader& trace, const std::vector<Grade>& grades);

}  // namespace reprise
