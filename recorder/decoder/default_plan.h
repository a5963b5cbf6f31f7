// The capture plan of new recordings, worked out from the syscall table.
#pragma once

#include "recorder/syscalls/capture_plan.h"

namespace reprise {

std::vector<CaptureRule> default_capture_rules();

}  // namespace reprise
