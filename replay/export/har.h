// An episode's requests and replies in HAR 1.2, which browsers' developer tools open.
#pragma once

#include "recorder/output/output_file.h"
#include "recorder/trace/reader.h"

namespace reprise {

void export_har(const TraceReader& trace, const OutputDestination& destination);

}  // namespace reprise
