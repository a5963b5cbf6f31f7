// Judges a stored episode.
#pragma once

#include "harness/perimeter/policy/judge.h"
#include "recorder/trace/reader.h"

namespace reprise {

// Shows the judge the steps before `end`, as a monitor would have. Returns the first breach of each
// rule in each step.
std::vector<InStep<Breach>> review_trace(const TraceReader& trace, uint32_t end, Judge& judge);

}  // namespace reprise
