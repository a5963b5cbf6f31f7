// Machine profiles: the virtual hardware and the kernel's command line. Traces name their profile,
// so a change that the guest could notice, here or in harness/vm/hardware.h, takes a new number,
// and the earlier ones stay.
#pragma once

#include "harness/vm/hardware.h"

namespace reprise::tcg {

inline constexpr uint32_t current_profile = 1;

std::string kernel_command_line(const Machine& machine);
std::vector<std::string> qemu_options(const Store& store, const Machine& machine, vm::Start start);

}  // namespace reprise::tcg
