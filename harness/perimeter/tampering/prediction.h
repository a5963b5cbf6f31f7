// Works out what a verifier uses from the text of its scripts, for when no syscalls show it.
#pragma once

#include "harness/perimeter/tampering/machinery.h"

namespace reprise::tampering {

// Tells the machinery of each use.
void predict_uses(const Task& task, const GuestFiles& files, Machinery& machinery);

}  // namespace reprise::tampering
