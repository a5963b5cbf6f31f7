// A running machine of the tcg back end.
#pragma once

#include <memory>

#include "harness/machine/sandbox.h"
#include "harness/machine/tcg/probed_qemu.h"

namespace reprise::tcg {

// `launch` is that of the boot snapshot. Given a saved machine, it goes on from that.
std::unique_ptr<Sandbox> make_sandbox(Launch launch, const SavedMachine* saved);

}  // namespace reprise::tcg
