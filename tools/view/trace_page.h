// The page of one episode.
#pragma once

#include "recorder/trace/reader.h"
#include "replay/export/output_file.h"

namespace reprise {

void write_trace_page(const TraceReader& trace, const OutputDestination& destination);

}  // namespace reprise
