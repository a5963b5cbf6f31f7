// An episode in the Trace Event Format, the JSON that Perfetto reads. docs/export.md maps the two.
#pragma once

#include "recorder/trace/reader.h"
#include "replay/export/output_file.h"

namespace reprise {

// One step, process or syscall is in memory at a time.
void export_perfetto(const TraceReader& trace, const OutputDestination& destination);

}  // namespace reprise
