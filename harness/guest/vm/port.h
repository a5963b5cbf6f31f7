// The line of a kvm machine: a virtio port, which carries the frames of recorder/probe/link.h.
#pragma once

#include <optional>

#include "harness/guest/vm/ebpf_tracer.h"
#include "harness/guest/vm/line.h"

namespace reprise::guest {

class Port final : public Line {
 public:
  Port();

  std::string_view exchange(std::string_view report) override;
  GuestNs now() const override;
  GuestNs report_interval() const override { return {100'000'000}; }
  GuestNs longest_silence() const override { return {200'000'000}; }
  int chore_descriptor() const override { return tracer_ ? tracer_->descriptor() : -1; }
  void do_chore() override;

 private:
  Descriptor port_;
  std::optional<EbpfTracer> tracer_;  // from the first plan on
  std::string request_;
};

}  // namespace reprise::guest
