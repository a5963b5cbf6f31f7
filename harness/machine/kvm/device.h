// /dev/kvm, and what to say when it does not work.
#pragma once

#include <chrono>
#include <string>

#include "harness/machine/vm/qemu.h"

namespace reprise::kvm {

inline constexpr const char* device_path = "/dev/kvm";

// Throws a HostError that names the device, the cause and the remedy. Passing does not show that
// it can run a guest.
void check_device();

// Waits for a machine's first answers. A KVM that cannot run it makes QEMU exit, pause for good or
// crawl, and this throws the same kind of error then.
class StartWatch {
 public:
  StartWatch();
  Frame receive(vm::Qemu& qemu, const Cancellation& cancellation) const;

 private:
  std::chrono::seconds limit_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

// All of this host that a guest could notice. A machine runs only where this is as at its boot.
std::string describe_host();

}  // namespace reprise::kvm
