// Finds the memory that the guest's kernel has free, so that the host need not hold it.
#pragma once

#include <vector>

#include "recorder/digest/page_tree.h"
#include "recorder/probe/cpu.h"

namespace reprise {

// The larger free blocks of RAM, in order, as pages of the RAM's file. Only for a moment at which
// the kernel is not changing its lists of them.
std::vector<PageRange> free_ram(const Cpu& cpu, const KernelLayout& layout, size_t ram_pages);

}  // namespace reprise
