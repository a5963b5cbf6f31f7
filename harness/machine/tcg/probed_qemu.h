// Starts a QEMU with the probe in it.
#pragma once

#include <memory>
#include <optional>

#include "harness/machine/vm/qemu.h"
#include "recorder/syscalls/capture_plan.h"

namespace reprise::tcg {

struct Launch {
  std::vector<std::string> options;
  vm::Files files;
  std::optional<std::string> layout;  // none for a boot
  CapturePlan capture;
  uint32_t ticks_per_ns = 1;
  bool halt_race = false;
  bool restores = false;
};

std::unique_ptr<vm::Qemu> start_with_probe(Launch launch);

}  // namespace reprise::tcg
