// Finds the pages of one of this process's private file mappings that it has written to.
#pragma once

#include <span>
#include <vector>

#include "recorder/system/descriptor.h"

namespace reprise {

class WrittenPages {
 public:
  // With `whole_pagemap` it does without write protection even where the host has it.
  WrittenPages(std::span<const char> region, bool whole_pagemap);

  // Whether this host can list just the pages written since the last call, which Linux can from
  // 6.7. If not, every call lists all that were ever written.
  bool incremental() const { return static_cast<bool>(protection_); }

  // Indices of pages: at least those written since the last call.
  std::vector<size_t> take();

 private:
  std::vector<size_t> scan_and_protect();
  std::vector<size_t> read_pagemap();

  std::span<const char> region_;
  Descriptor pagemap_;
  Descriptor protection_;
};

}  // namespace reprise
