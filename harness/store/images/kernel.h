// The guest's kernel: Debian's cloud kernel 6.12, unmodified, fetched on first use.
#pragma once

#include <vector>

#include "harness/host/caller.h"
#include "harness/store/store.h"

namespace reprise {

struct Kernel {
  Sha256 vmlinux;  // the ELF file, for a PVH boot
  // A newc cpio archive of the uncompressed modules that the guest needs, as modules/NN-NAME.ko,
  // numbered in the order in which they load.
  Sha256 modules;
};

// Those that it has fetched, whether the store still has them or not. This holds none of them.
std::vector<Kernel> known_kernels(const Store& store);

Kernel obtain_kernel(const Store& store, const Caller& caller);

}  // namespace reprise
