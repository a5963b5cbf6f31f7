#include "harness/guest/vm/vm.h"

#include <fcntl.h>
#include <unistd.h>

#include "harness/guest/root.h"
#include "harness/guest/vm/enclosure.h"
#include "harness/guest/vm/machine.h"
#include "harness/guest/vm/mailbox.h"
#include "harness/guest/vm/port.h"
#include "recorder/codec/message.h"
#include "recorder/system/files.h"

namespace reprise::guest {
namespace {

class VirtualMachine final : public Platform {
 public:
  explicit VirtualMachine(std::unique_ptr<Line> line) : line_(std::move(line)) {}

  std::string_view exchange(std::string_view report) override { return line_->exchange(report); }

  Layers boot(wire::Boot::Reader request, wire::Booted::Builder report) override {
    std::vector<std::string> symbols;
    for (const auto name : request.getSymbols()) symbols.emplace_back(name.cStr());
    const std::vector<uint64_t> addresses = find_kernel_symbols(symbols);
    report.setAddresses(kj::arrayPtr(addresses.data(), addresses.size()));
    tune_kernel();
    mount_image();
    report.setHasShell(has_shell(overlay_folder));
    enclosure_ = std::make_unique<Enclosure>(request.getMemoryBytes());
    ::dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    return {open_file(image_folder, O_RDONLY), open_file(upper_folder, O_RDONLY),
            "trusted.overlay.opaque", open_disk_statistics()};
  }

  void begin(wire::Begin::Reader request) override {
    begin_episode(as_view(request.getEntropy()), request.getUnixSeconds());
    if (request.getDenyIoUring()) write_file("/proc/sys/kernel/io_uring_disabled", "2");
  }

  std::filesystem::path root() const override { return enclosure_->root(); }

  void open_verifier() override {
    enclosure_->open_verifier();
    verifier_is_open_ = true;
  }

  void hide_verifier_folders(std::vector<FileChange>& changes) const override {
    if (!verifier_is_open_) return;
    std::erase_if(changes, [](const FileChange& file) { return is_verifiers_own(file.path); });
  }

  Child spawn(bool as_verifier, const std::function<int()>& body) override {
    command_ = &enclosure_->new_group();
    return enclosure_->spawn(*command_, as_verifier, body);
  }

  siginfo_t collect(const Child& /*child*/) override { return enclosure_->collect(); }

  void relay(Relay relay) override { start_relay(std::move(relay)); }

  void kill_command() override { command_->kill(); }

  GuestNs now() const override { return line_->now(); }

  GuestNs cpu_used() const override { return enclosure_->cpu_used(); }

  GuestNs report_interval() const override { return line_->report_interval(); }

  GuestNs longest_silence() const override { return line_->longest_silence(); }

  int chore_descriptor() const override { return line_->chore_descriptor(); }

  void do_chore() override { line_->do_chore(); }

 private:
  std::unique_ptr<Line> line_;
  std::unique_ptr<Enclosure> enclosure_;
  const Cgroup* command_ = nullptr;
  bool verifier_is_open_ = false;
};

}  // namespace

std::unique_ptr<Platform> take_over_machine(bool under_kvm) {
  become_init();
  if (under_kvm) return std::make_unique<VirtualMachine>(std::make_unique<Port>());
  return std::make_unique<VirtualMachine>(std::make_unique<Mailbox>());
}

}  // namespace reprise::guest
