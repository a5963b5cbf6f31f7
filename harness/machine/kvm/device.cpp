#include "harness/machine/kvm/device.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>

#include <cstring>
#include <fstream>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise::kvm {
namespace {

using namespace std::chrono_literals;

// With the time that giving up takes, a failure is reported within a minute.
constexpr std::chrono::seconds default_start_limit = 40s;

[[noreturn]] void fail(std::string_view cause, std::string_view remedy) {
  throw HostError(fmt::format("{} {}\n{}, or use --backend tcg, which needs no KVM.", device_path,
                              cause, remedy));
}

[[noreturn]] void fail_to_run_guest(std::string_view symptom) {
  fail(fmt::format("opens, but cannot run a guest: {}", symptom),
       "KVM needs a CPU with vmx or svm in /proc/cpuinfo, and in a virtual machine that takes "
       "nested virtualisation. Turn it on");
}

}  // namespace

void check_device() {
  const Descriptor device(::open(device_path, O_RDWR | O_CLOEXEC));
  if (!device && (errno == EACCES || errno == EPERM)) {
    fail("is closed to this user.",
         "Join the group that owns it (usually: sudo adduser $USER kvm) and log in again");
  }
  if (!device) {
    fail(errno == ENOENT ? "is missing." : fmt::format("does not open: {}.", std::strerror(errno)),
         "Turn on virtualisation in the firmware and load the module kvm_intel or kvm_amd, or pass "
         "the device into this container");
  }
  const Descriptor machine(TEMP_FAILURE_RETRY(::ioctl(device.get(), KVM_CREATE_VM, 0)));
  if (!machine) fail_to_run_guest(fmt::format("making a machine gives: {}", std::strerror(errno)));
}

StartWatch::StartWatch() : limit_(default_start_limit) {
  const char* given = std::getenv("REPRISE_KVM_BOOT_SECONDS");
  if (given != nullptr) limit_ = std::chrono::seconds(std::strtol(given, nullptr, 10));
  if (limit_ < 1s || limit_ > 1h)
    throw InputError("REPRISE_KVM_BOOT_SECONDS is not from 1 to 3600");
}

Frame StartWatch::receive(vm::Qemu& qemu, const Cancellation& cancellation) const try {
  while (!qemu.answers_by(std::chrono::steady_clock::now() + 250ms, cancellation)) {
    bool runs = false;
    qemu.use_monitor([&](vm::Monitor& monitor) { runs = monitor.is_running(); });
    if (!runs) qemu.fail("has stopped it.");
    if (std::chrono::steady_clock::now() > began_ + limit_) {
      qemu.fail(fmt::format("has not got it to answer in {} s.", limit_.count()));
    }
  }
  return qemu.receive();
} catch (const HostError& error) {
  fail_to_run_guest(error.what());
}

std::string describe_host() {
  std::string facts;
  std::ifstream cpus("/proc/cpuinfo");
  for (std::string line; std::getline(cpus, line) && !line.empty();) {
    if (line.starts_with("model") || line.starts_with("flags")) facts += line + "\n";
  }
  return facts;
}

}  // namespace reprise::kvm
