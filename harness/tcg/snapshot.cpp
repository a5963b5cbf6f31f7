#include "harness/tcg/snapshot.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "harness/sandbox/daemon.h"
#include "harness/tcg/guest_kernel.h"
#include "harness/tcg/probed_qemu.h"
#include "harness/tcg/profile.h"
#include "harness/vm/boot_files.h"
#include "harness/vm/machine_files.h"
#include "recorder/digest/page_tree.h"
#include "recorder/system/files.h"
#include "recorder/system/mapping.h"

namespace reprise::tcg {
namespace {

namespace fs = std::filesystem;

Mapping map_for_writing(const fs::path& path) {
  return {open_file(path, O_RDWR).get(), fs::file_size(path), PROT_READ | PROT_WRITE, MAP_SHARED};
}

// Has the daemon mount the image, and returns the kernel's symbols.
vm::SymbolTable set_up_guest(vm::Qemu& qemu, const Machine& machine) {
  const std::vector<std::string> names = wanted_symbols(profile_of(machine));
  qemu.send(FrameKind::request, boot_request(machine.memory_bytes, names));
  return vm::symbol_table(names, read_boot_report(qemu.receive_unless_interrupted().bytes));
}

// Leaves the machine's RAM, disk and devices in `snapshot`.
vm::SymbolTable boot(const Store& store, const Machine& machine, const fs::path& snapshot) {
  const Scratch work = store.scratch();
  const std::unique_ptr<vm::Qemu> started =
      start_with_probe({.options = qemu_options(store, machine, vm::Start::boot),
                        .files = vm::make_files_for_boot(store, machine, snapshot, work.path())});
  vm::Qemu& qemu = *started;
  qemu.receive_unless_interrupted();
  vm::SymbolTable symbols = set_up_guest(qemu, machine);
  qemu.use_monitor([&](vm::Monitor& monitor) {
    monitor.ask_to_stop();
    qemu.send(FrameKind::land);
    monitor.wait_until_stopped();
    monitor.save_devices(vm::devices_descriptor);
  });
  return symbols;
}

std::vector<size_t> pages_with_data(const fs::path& path) {
  std::vector<size_t> pages;
  for (const auto [start, end] : data_extents(path)) {
    for (size_t page = start / page_bytes; page * page_bytes < end; ++page) pages.push_back(page);
  }
  return pages;
}

std::string write_tree(const fs::path& region_path, const fs::path& tree_path) {
  const Mapping region = map_for_writing(region_path);
  vm::make_sparse_file(tree_path, PageTree::storage_bytes(region.bytes().size()));
  const Mapping storage = map_for_writing(tree_path);
  PageTree tree(region.bytes(), storage.bytes());
  tree.update(pages_with_data(region_path));
  return fmt::format("{:016x}", fmt::join(tree.root(), ""));
}

}  // namespace

// Not over the migration stream, which holds the host's clocks.
Sha256 hash_snapshot(const fs::path& folder, const Machine& machine) {
  return Sha256Hasher()
      .add(write_tree(folder / vm::ram_file, folder / ram_tree_file))
      .add(write_tree(folder / vm::disk_file, folder / disk_tree_file))
      .add(machine.image.view())
      .finish();
}

Sha256 boot_to_snapshot(const Store& store, const Machine& machine) {
  const Scratch scratch = store.scratch();
  const fs::path& snapshot = scratch.path();
  const vm::BootedKernel kernel(store, machine, snapshot, boot(store, machine, snapshot));
  patch_kernel(kernel, profile_of(machine), machine.faults);
  write_file(snapshot / layout_file, write_layout(describe_kernel(kernel, profile_of(machine))));
  const Sha256 digest = hash_snapshot(snapshot, machine);
  store.adopt_snapshot(snapshot, digest);
  return digest;
}

}  // namespace reprise::tcg
