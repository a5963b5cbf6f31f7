// Locks on files and folders. The kernel lifts them when their process dies.
#pragma once

#include "harness/host/cancellation.h"
#include "recorder/system/descriptor.h"

namespace reprise {

// Takes the exclusive lock unless another holds one.
bool try_lock(const Descriptor& file);

// Waits for the exclusive lock. Throws Interrupted.
void wait_for_lock(const Descriptor& file, const Cancellation& cancellation);

}  // namespace reprise
