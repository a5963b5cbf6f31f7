// Checks that what a trace shows follows from what passed to and from its guest and its model.
#pragma once

#include "recorder/trace/reader.h"

namespace reprise {

// Does all that verify_trace does, and then holds the header, the steps, the conversation and the
// seal against the requests, reports and model calls. It needs no machine, and reads each record
// once more. Throws DamagedData, naming the first fault.
void verify_episode(const TraceReader& trace);

}  // namespace reprise
