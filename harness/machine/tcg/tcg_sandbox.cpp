#include "harness/machine/tcg/tcg_sandbox.h"

#include "harness/machine/vm/hardware.h"
#include "recorder/codec/message.h"
#include "recorder/probe/page_frames.h"
#include "recorder/schema/probe.capnp.h"
#include "recorder/system/files.h"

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
    return {std::move(frame.bytes), frame.kind == FrameKind::panic};
  }

  std::optional<Sha256> state_digest() override {
    qemu_->send(FrameKind::ask_state);
    return Sha256::of(qemu_->receive().bytes);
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
    for (; frame.kind == FrameKind::pages; frame = qemu_->receive())
      for_each_page(frame.bytes, sink);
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

std::unique_ptr<Sandbox> make_sandbox(Launch launch, const SavedMachine* saved) {
  return std::make_unique<TcgSandbox>(std::move(launch), saved);
}

}  // namespace reprise::tcg
