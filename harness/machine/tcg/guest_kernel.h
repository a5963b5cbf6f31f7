// What the probe must know of the guest's kernel, and the little of it that a snapshot changes.
#pragma once

#include <string>
#include <vector>

#include "harness/machine/tcg/profile.h"
#include "harness/machine/vm/booted_kernel.h"
#include "recorder/probe/kernel_layout.h"

namespace reprise::tcg {

// The symbols that the two functions below need. The request for them stays in the guest's memory,
// so a profile's list never changes.
std::vector<std::string> wanted_symbols(const Profile& profile);

KernelLayout describe_kernel(const vm::BootedKernel& kernel, const Profile& profile);

// Each patch first checks what it replaces.
void patch_kernel(const vm::BootedKernel& kernel, const Profile& profile, const Faults& faults);

}  // namespace reprise::tcg
