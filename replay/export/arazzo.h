// An episode's requests as an Arazzo 1.0 workflow. Its steps have to name the operations of an
// OpenAPI description, so one is written beside it, as NAME.openapi.json.
#pragma once

#include "recorder/output/output_file.h"
#include "recorder/trace/reader.h"

namespace reprise {

void export_arazzo(const TraceReader& trace, const OutputDestination& destination);

}  // namespace reprise
