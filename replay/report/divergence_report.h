// A divergence as a person reads it.
#pragma once

#include <string>

#include "recorder/trace/reader.h"
#include "harness/machine/history/divergence.h"

namespace reprise {

// What differed, in which step and command, what could have caused it, and where to look next.
std::string divergence_text(const TraceReader& trace, const Divergence& divergence);

}  // namespace reprise
