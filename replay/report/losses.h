// A trace that lacks syscalls must never pass for whole.
#pragma once

#include "harness/host/caller.h"
#include "recorder/trace/reader.h"

namespace reprise {

// Tells the caller where records were lost, and returns how many.
uint64_t warn_of_losses(const TraceReader& trace, const Caller& caller);

}  // namespace reprise
