// The RAM and disk of a stopped machine, reached through its QEMU's folder in /proc.
#pragma once

#include <array>
#include <unordered_map>

#include "harness/machine/sandbox.h"
#include "recorder/probe/link.h"
#include "recorder/system/descriptor.h"

namespace reprise::kvm {

class GuestMemory {
 public:
  // QEMU must have mapped them.
  explicit GuestMemory(pid_t qemu);

  // Gives the pages that have changed since the boot snapshot, or since they were last given or
  // written here. To find them it reads all that the guest has ever written.
  void give_changed(const PageSink& sink);

  void write(uint64_t number, std::string_view page);

 private:
  bool note(uint64_t number, std::string_view page);

  Descriptor memory_;
  Descriptor pagemap_;
  std::array<Location, 2> regions_;
  std::unordered_map<uint64_t, std::array<uint64_t, 2>> hashes_;  // by the page's number
};

}  // namespace reprise::kvm
