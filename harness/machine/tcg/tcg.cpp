#include "harness/machine/tcg/tcg.h"

#include <fmt/format.h>

#include "harness/machine/tcg/profile.h"
#include "harness/machine/tcg/snapshot.h"
#include "harness/machine/tcg/tcg_sandbox.h"
#include "harness/machine/vm/installation.h"
#include "harness/machine/vm/machine_files.h"
#include "harness/store/machine_parts.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise::tcg {
namespace {

namespace fs = std::filesystem;

Sha256 obtain_snapshot(const Store& store, const Machine& machine, const std::string& qemu_version,
                       const Caller& caller) {
  const std::string circumstances = fmt::format(
      "{} {}", qemu_version, fmt::join(qemu_options(store, machine, vm::Start::boot), " "));
  return vm::obtain_snapshot(store, machine, circumstances, caller,
                             [&] { return boot_to_snapshot(store, machine, caller.cancellation); });
}

fs::path find_snapshot(const Store& store, const Machine& machine, const std::string& qemu_version,
                       const Caller& caller) {
  if (const auto own = store.snapshot(machine.snapshot)) return *own;
  if (const auto unpacked = store.snapshot(unpacked_name(machine))) return *unpacked;
  const Sha256 booted = obtain_snapshot(store, machine, qemu_version, caller);
  if (booted != machine.snapshot) {
    caller.note(
        "warning: the recording's boot snapshot is not in the store, and booting again gave "
        "another");
  }
  if (const auto made = store.snapshot(booted)) return *made;
  throw HostError("the boot snapshot is missing from the store");
}

}  // namespace

void prepare(const Store& store, Machine& machine, Provenance& provenance, const Caller& caller) {
  machine.profile = current_profile.number;
  vm::choose_parts(store, machine, provenance, caller);
  machine.snapshot = obtain_snapshot(store, machine, provenance.qemu_version, caller);
  provenance.qemu_options = qemu_options(store, machine, vm::Start::snapshot);
}

std::unique_ptr<Sandbox> start(const Store& store, const EpisodeHeader& header,
                               const SavedMachine* saved, const Caller& caller) {
  const Machine& machine = header.machine;
  const Profile& profile = profile_of(machine);
  require_parts(store, machine);
  const vm::Installation qemu = vm::find_qemu(store, caller);
  if (saved == nullptr && qemu.version != header.provenance.qemu_version) {
    caller.note(
        fmt::format("warning: the trace was recorded with QEMU {}, and this is {}; trying anyway",
                    header.provenance.qemu_version, qemu.version));
  }

  const fs::path snapshot = find_snapshot(store, machine, qemu.version, caller);
  vm::Files files = vm::files_for_restore(store, machine, snapshot);
  files.insert({{ram_tree_descriptor, snapshot / ram_tree_file},
                {disk_tree_descriptor, snapshot / disk_tree_file}});
  const vm::Start start = saved != nullptr ? vm::Start::checkpoint : vm::Start::snapshot;
  return make_sandbox({.options = qemu_options(store, machine, start),
                       .files = std::move(files),
                       .layout = read_file(snapshot / layout_file),
                       .capture = header.capture,
                       .ticks_per_ns = profile.ticks_per_ns,
                       .halt_race = machine.faults.halt_race},
                      saved);
}

}  // namespace reprise::tcg
