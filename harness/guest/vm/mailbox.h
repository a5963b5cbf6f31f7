// The line of a tcg machine. recorder/probe/doorbell.h describes it.
#pragma once

#include "harness/guest/vm/line.h"
#include "recorder/system/mapping.h"

namespace reprise::guest {

class Mailbox final : public Line {
 public:
  Mailbox();

  std::string_view exchange(std::string_view report) override;

  // One instruction is one tick. The probe stamps syscalls with the same clock.
  GuestNs now() const override { return {__builtin_ia32_rdtsc() / ticks_per_ns_}; }

  // A hundred million instructions, which take the host about a second at most.
  GuestNs report_interval() const override { return {100'000'000 / ticks_per_ns_}; }

  // Idle time costs the host nothing.
  GuestNs longest_silence() const override { return {1'600'000'000}; }

 private:
  Mapping memory_;
  uint64_t ticks_per_ns_;
};

}  // namespace reprise::guest
