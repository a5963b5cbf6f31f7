// A divergence as a person reads it.
#pragma once

#include <string>

#include "harness/machine/history/divergence.h"
#include "recorder/trace/reader.h"

namespace reprise {

// What differed, in which step and command, what could have caused it, and where to look next.
std::string divergence_text(const TraceReader& trace, const Divergence& divergence);

}  // namespace reprise
