#include "harness/machine/vm/machine_files.h"

#include <fmt/format.h>
#include <gnu/libc-version.h>

#include "harness/host/quantities.h"
#include "harness/store/images/kernel.h"
#include "harness/machine/daemon.h"
#include "harness/store/machine_parts.h"
#include "harness/machine/vm/boot_files.h"
#include "harness/machine/vm/hardware.h"
#include "harness/machine/vm/installation.h"
#include "recorder/system/files.h"

namespace reprise::vm {

namespace fs = std::filesystem;

void choose_parts(const Store& store, Machine& machine, Provenance& provenance,
                  const Caller& caller) {
  const Installation qemu = find_qemu(store);
  const Kernel kernel = obtain_kernel(store, caller);
  machine.kernel = kernel.vmlinux;
  machine.modules = kernel.modules;
  machine.daemon = store.add(embedded_daemon());
  machine.bios = store.add(read_file(qemu.bios));
  machine.boot_rom = store.add(read_file(qemu.boot_rom));
  provenance.qemu_version = qemu.version;
  provenance.libc_version = ::gnu_get_libc_version();
}

Sha256 obtain_snapshot(const Store& store, const Machine& machine, std::string circumstances,
                       const Caller& caller, const std::function<Sha256()>& boot) {
  circumstances +=
      fmt::format(" {} {} {} {} {}", machine.profile, machine.memory_bytes, machine.disk_bytes,
                  machine.faults.tlb_race, machine.faults.panic_on_oom);
  for (const auto& [name, hash] : parts_of(machine)) circumstances += hash.hex();
  const auto in_store = [&](const std::string& hex) {
    const std::optional<Sha256> digest = Sha256::from_hex(hex);
    return digest && store.snapshot(*digest);
  };
  const std::string hex =
      store.remember("snapshots", Sha256::of(circumstances).hex(), caller, in_store, [&] {
        caller.note(
            fmt::format("booting a machine with {} of memory and {} of disk, once for this image",
                        format_size(machine.memory_bytes), format_size(machine.disk_bytes)));
        return boot().hex();
      });
  return Sha256::from_hex(hex).value_or(Sha256{});
}

Files files_for_restore(const Store& store, const Machine& machine, const fs::path& snapshot) {
  return {{ram_descriptor, snapshot / ram_file},
          {disk_descriptor, snapshot / disk_file},
          {devices_descriptor, snapshot / devices_file},
          {image_descriptor, store.blob(machine.image, "image")},
          {bios_descriptor, store.blob(machine.bios, "firmware")}};
}

Files make_files_for_boot(const Store& store, const Machine& machine, const fs::path& snapshot,
                          const fs::path& work) {
  const Geometry geometry = geometry_of(store, machine);
  make_sparse_file(snapshot / ram_file, geometry.ram_bytes);
  make_sparse_file(snapshot / disk_file, geometry.disk_bytes);
  make_sparse_file(snapshot / devices_file, 0);
  format_disk(snapshot / disk_file);
  write_initramfs(store, machine, work / "initramfs");
  fs::copy_file(store.blob(machine.boot_rom, "boot ROM"), work / "pvh.bin");

  Files files = files_for_restore(store, machine, snapshot);
  files.insert({{kernel_descriptor, store.blob(machine.kernel, "kernel")},
                {initramfs_descriptor, work / "initramfs"},
                {rom_folder_descriptor, work}});
  return files;
}

}  // namespace reprise::vm
