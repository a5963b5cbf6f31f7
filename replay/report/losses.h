// A trace that lacks syscalls must never pass for whole.
#pragma once

#include "recorder/trace/reader.h"

namespace reprise {

// Says on standard error where records were lost, and returns how many.
uint64_t warn_of_losses(const TraceReader& trace);

}  // namespace reprise
