// An episode's outcome as reports name it.
#pragma once

#include <string_view>

#include "recorder/model/names.h"
#include "recorder/trace/reader.h"

namespace reprise {

// No trace stores this outcome. It stands for one that is still to come.
inline constexpr std::string_view running_outcome = "running";

inline std::string_view outcome_name(const TraceReader& trace) {
  return trace.is_being_recorded() ? running_outcome : name_of(trace.conclusion().outcome);
}

}  // namespace reprise
