// The host's QEMU.
#pragma once

#include <filesystem>
#include <string>

#include "harness/store/store.h"

namespace reprise::vm {

inline constexpr const char* qemu_program = "qemu-system-x86_64";

struct Installation {
  std::string version;  // with the distribution's, as in "10.0.2 (Debian 1:10.0.2+ds-2)"
  std::filesystem::path bios;
  std::filesystem::path boot_rom;
};

// Throws a HostError if there is none, or one that the probe cannot load into. Asking QEMU takes as
// long as starting an episode, so the store remembers the answer for each build of it.
Installation find_qemu(const Store& store, const Caller& caller);

}  // namespace reprise::vm
