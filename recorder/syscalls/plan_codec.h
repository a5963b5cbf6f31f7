// A capture plan as the CapturePlan of syscalls.capnp.
#pragma once

#include "recorder/codec/message.h"
#include "recorder/schema/syscalls.capnp.h"
#include "recorder/syscalls/capture_plan.h"

namespace reprise {

void write_plan(wire::CapturePlan::Builder out, const CapturePlan& plan);

// Checks every rule, since the probe will follow them. Throws DamagedData.
CapturePlan read_plan(wire::CapturePlan::Reader in);

}  // namespace reprise
