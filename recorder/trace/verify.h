// Checks a trace without a machine.
#pragma once

#include "recorder/trace/reader.h"

namespace reprise {

// Checks SQLite's own structures, the order of the records and the chain through them, and that the
// look-up tables say what the records do. Throws DamagedData, naming the first fault.
void verify_trace(const TraceReader& trace);

}  // namespace reprise
