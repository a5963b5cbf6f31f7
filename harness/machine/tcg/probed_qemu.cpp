#include "harness/machine/tcg/probed_qemu.h"

#include "harness/machine/vm/hardware.h"
#include "recorder/schema/probe.capnp.h"
#include "recorder/syscalls/plan_codec.h"

// The build puts the probe into `reprise`, so that it is one file.
extern "C" const char reprise_probe[], reprise_probe_end[];

namespace reprise::tcg {

std::unique_ptr<vm::Qemu> start_with_probe(Launch launch) {
  const Descriptor probe = make_memory_file("reprise-probe");
  write_all(probe.get(), {reprise_probe, reprise_probe_end});
  launch.files[vm::accelerator_descriptor] = path_of_descriptor(probe.get());
  auto qemu = std::make_unique<vm::Qemu>(launch.options, launch.files);
  qemu->send(FrameKind::setup, write_message<wire::ProbeSetup>([&](wire::ProbeSetup::Builder out) {
               if (launch.layout) out.setLayout(as_data(*launch.layout));
               write_plan(out.initCapture(), launch.capture);
               out.setTicksPerNs(launch.ticks_per_ns);
               out.setHaltRace(launch.halt_race);
               out.setRestores(launch.restores);
               out.setWholePagemap(std::getenv("REPRISE_WHOLE_PAGEMAP") != nullptr);
             }));
  return qemu;
}

}  // namespace reprise::tcg
