// The page of one episode.
#pragma once

#include "recorder/output/output_file.h"
#include "recorder/trace/reader.h"

namespace reprise {

void write_trace_page(const TraceReader& trace, const OutputDestination& destination);

}  // namespace reprise
