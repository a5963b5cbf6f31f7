#include "harness/machine/tcg/tcg_sandbox.h"

#include "harness/machine/vm/hardware.h"
#include "recorder/codec/message.h"
#include "recorder/probe/page_frames.h"
#include "recorder/schema/probe.capnp.h"
#include "recorder/syscalls/plan_codec.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

// The build puts the probe into `reprise`, so that it is one file.
extern "C" const char reprise_probe[], reprise_probe_end[];

namespace reprise::tcg {
namespace {

class TcgSandbox final : public Sandbox {
 public:
  TcgSandbox(Launch launch, const SavedMachine* saved)
      : qemu_(start_with_probe(with_devices(std::move(launch), saved))) {
    if (saved != nullptr) restore(*saved);
    qemu_->use_monitor([&](vm::Monitor& monitor) {
      monitor.load_devices(saved != nullptr ? vm::checkpoint_descriptor : vm::devices_descriptor);
    });
  }

  Reply exchange(std::string_view request, const SyscallSink& sink) override {
    qemu_->send(FrameKind::request, request);
    Frame frame = qemu_->receive();
    for (; frame.kind == FrameKind::syscalls; frame = qemu_->receive()) sink(frame.bytes);
    REPRISE_ASSERT(frame.kind == FrameKind::report || frame.kind == FrameKind::panic);
    return {std::move(frame.bytes), frame.kind == FrameKind::panic};
  }

  std::optional<Sha256> state_digest() override {
    qemu_->send(FrameKind::ask_state);
    const Frame frame = qemu_->receive();
    // The guest runs while it passes the landings, so it could have sent something first.
    if (frame.kind != FrameKind::state) qemu_->fail("ran on while it was being saved");
    return Sha256::of(frame.bytes);
  }

  // The devices are saved on a landing, and the pages just after the last. An interrupt in between
  // would make them those of two moments.
  std::optional<std::string> save(const PageSink& sink) override {
    const std::optional<Sha256> before = state_digest();
    qemu_->use_monitor([&](vm::Monitor& monitor) {
      monitor.ask_for_checkpoint(vm::checkpoint_descriptor);
      qemu_->send(FrameKind::land);
      monitor.wait_for_checkpoint();
    });
    if (state_digest() != before) return std::nullopt;

    qemu_->send(FrameKind::ask_pages);
    Frame frame = qemu_->receive();
    for (; frame.kind == FrameKind::pages; frame = qemu_->receive()) {
      for_each_page(frame.bytes, sink);
    }
    REPRISE_ASSERT(frame.kind == FrameKind::tracer);
    return write_message<wire::MachineState>([&](wire::MachineState::Builder out) {
      out.setDevices(as_data(read_file(path_of_descriptor(devices_.get()))));
      out.setTracer(as_data(frame.bytes));
    });
  }

  void number_calls_from(uint64_t next_call) override {
    qemu_->send(FrameKind::number_calls, std::to_string(next_call));
  }

 private:
  Launch with_devices(Launch launch, const SavedMachine* saved) const {
    launch.files[vm::checkpoint_descriptor] = path_of_descriptor(devices_.get());
    launch.restores = saved != nullptr;
    return launch;
  }

  void restore(const SavedMachine& saved) {
    PageFrames frames([&](std::string_view frame) { qemu_->send(FrameKind::pages, frame); });
    saved.for_pages([&](uint64_t number, std::string_view page) { frames.add(number, page); });
    frames.flush();
    read_message<wire::MachineState>(saved.state, [&](wire::MachineState::Reader in) {
      write_all(devices_.get(), as_view(in.getDevices()));
      qemu_->send(FrameKind::tracer, as_view(in.getTracer()));
    });
  }

  Descriptor devices_ = make_memory_file("checkpoint");
  std::unique_ptr<vm::Qemu> qemu_;
};

}  // namespace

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

std::unique_ptr<Sandbox> make_sandbox(Launch launch, const SavedMachine* saved) {
  return std::make_unique<TcgSandbox>(std::move(launch), saved);
}

}  // namespace reprise::tcg
