#include "harness/machine/tcg/guest_kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "recorder/codec/text.h"

namespace reprise::tcg {
namespace {

using namespace std::string_view_literals;

// Functions start with ENDBR64, or with the NOP that the kernel puts in its place. Those that can
// be traced have ftrace's NOP next.
constexpr std::array landing_pads = {"\xf3\x0f\x1e\xfa"sv, "\x66\x0f\x1f\x00"sv};
constexpr std::string_view ftrace_nop = "\x0f\x1f\x44\x00\x00"sv;

// See rdtsc_bytes. None of these functions takes an argument in RAX or RDX.
constexpr std::string_view read_clock = "\x0f\x31\x66\x90"sv;
constexpr std::array timed_functions = {"do_syscall_64", "do_int80_emulation", "do_fast_syscall_32",
                                        "syscall_exit_to_user_mode"};

// The remedy for the TLB race (docs/design.md): INVLPG [RSI], where these clear a page's accessed
// bit.
constexpr std::string_view flush_page = "\x0f\x01\x3e\x66\x90"sv;
constexpr std::array ageing_functions = {"ptep_clear_flush_young", "ptep_test_and_clear_young",
                                         "pmdp_test_and_clear_young", "pudp_test_and_clear_young"};

// The local APIC's clock_event_device, in each CPU's own data.
constexpr const char* timer_symbol = "lapic_events";

bool is_member(const KernelFact& fact) {
  return fact.name.find('.') != std::string_view::npos;
}

bool is_wanted(const KernelFact& fact, const Profile& profile) {
  return !fact.finds_free_pages || profile.releases_free_pages;
}

class Function {
 public:
  Function(const vm::BootedKernel& kernel, std::string_view name)
      : name_(name), code_(kernel.bytes_at(kernel.address_of(name), prologue_bytes)) {}

  size_t landing_pad_bytes() const {
    return std::ranges::any_of(landing_pads, [&](auto pad) { return text().starts_with(pad); }) ? 4
                                                                                                : 0;
  }

  std::string_view text() const { return {code_.data(), code_.size()}; }

  void write(size_t offset, std::string_view code, bool expected) const {
    if (!expected) vm::unsupported_kernel(fmt::format("{} starts with {}", name_, to_hex(text())));
    code.copy(&code_[offset], code.size());
  }

 private:
  static constexpr size_t prologue_bytes = 16;
  std::string_view name_;
  std::span<char> code_;
};

// The kernel measures the APIC's timer against ACPI's, and both count QEMU's nanoseconds. Left at
// that rate, the timer would wake an idle guest a thousand times a second, each time too early.
void speed_up_timer(const vm::BootedKernel& kernel, uint32_t ticks_per_ns) {
  constexpr uint32_t true_rate = 1U << 28;  // in counts for 2^32 ticks, at one for each 16
  const uint64_t timer =
      kernel.at<uint64_t>(kernel.address_of("__per_cpu_offset")) + kernel.address_of(timer_symbol);
  auto& rate = kernel.at<uint32_t>(timer + kernel.offset_of("clock_event_device.mult"));
  if (rate < true_rate * 0.99 || rate > true_rate * 1.01) {
    vm::unsupported_kernel(fmt::format("its timer has the rate {}", rate));
  }
  rate = true_rate * ticks_per_ns;
  kernel.at<uint64_t>(timer + kernel.offset_of("clock_event_device.max_delta_ns")) /= ticks_per_ns;
}

}  // namespace

std::vector<std::string> wanted_symbols(const Profile& profile) {
  std::vector<std::string> names(ageing_functions.begin(), ageing_functions.end());
  for (const KernelFact& fact : kernel_facts) {
    if (is_wanted(fact, profile) && !is_member(fact)) names.emplace_back(fact.name);
  }
  if (profile.ticks_per_ns != 1) names.emplace_back(timer_symbol);
  if (profile.narrows_inode_numbers) names.emplace_back(vm::inode_numbers_symbol);
  return names;
}

KernelLayout describe_kernel(const vm::BootedKernel& kernel, const Profile& profile) {
  KernelLayout layout{};
  for (const KernelFact& fact : kernel_facts) {
    if (!is_wanted(fact, profile)) continue;
    layout.*fact.value =
        is_member(fact) ? kernel.offset_of(fact.name) : kernel.address_of(fact.name);
  }
  return layout;
}

void patch_kernel(const vm::BootedKernel& kernel, const Profile& profile, const Faults& faults) {
  if (profile.ticks_per_ns != 1) speed_up_timer(kernel, profile.ticks_per_ns);
  if (profile.narrows_inode_numbers) vm::narrow_inode_numbers(kernel);
  for (const char* name : timed_functions) {
    const Function function(kernel, name);
    function.write(0, read_clock, function.landing_pad_bytes() == read_clock.size());
  }
  if (faults.tlb_race) return;
  for (const char* name : ageing_functions) {
    const Function function(kernel, name);
    const size_t offset = function.landing_pad_bytes();
    function.write(offset, flush_page, function.text().substr(offset).starts_with(ftrace_nop));
  }
}

}  // namespace reprise::tcg
