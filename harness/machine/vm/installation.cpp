#include "harness/machine/vm/installation.h"

#include <fmt/format.h>

#include <sstream>

#include "harness/host/process.h"
#include "recorder/system/errors.h"

namespace reprise::vm {
namespace {

namespace fs = std::filesystem;

// Those with version 4 of the plugin interface.
constexpr std::pair oldest_version{9, 2};
constexpr std::pair newest_version{11, 0};

std::string ask_version(const Cancellation& cancellation) {
  constexpr std::string_view lead = "QEMU emulator version ";
  const std::string answer = run_program({{qemu_program, "--version"}}, cancellation);
  const std::string line = answer.substr(0, answer.find('\n'));
  std::string version = line.starts_with(lead) ? line.substr(lead.size()) : line;
  std::pair<int, int> number;
  char dot = 0;
  std::istringstream(version) >> number.first >> dot >> number.second;
  if (number < oldest_version || number > newest_version) {
    throw HostError(fmt::format("QEMU {} is not supported: the probe needs QEMU {}.{} to {}.{}",
                                version, oldest_version.first, oldest_version.second,
                                newest_version.first, newest_version.second));
  }
  return version;
}

fs::path find_firmware(const std::string& folders, std::string_view name) {
  std::istringstream lines(folders);
  for (std::string folder; std::getline(lines, folder);) {
    if (fs::exists(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  throw HostError(fmt::format("QEMU's firmware {} is not installed", name));
}

Installation parse(const std::string& lines) {
  std::istringstream text(lines);
  std::array<std::string, 3> fields;
  for (std::string& field : fields) std::getline(text, field);
  return {fields[0], fields[1], fields[2]};
}

}  // namespace

Installation find_qemu(const Store& store, const Caller& caller) {
  const std::optional<fs::path> program = find_program(qemu_program);
  if (!program) {
    throw HostError(fmt::format("{} is not installed; tools/setup installs it", qemu_program));
  }
  const std::string build = fmt::format("{} {} {}", program->string(), fs::file_size(*program),
                                        fs::last_write_time(*program).time_since_epoch().count());
  const auto usable = [](const std::string& lines) {
    const Installation known = parse(lines);
    return fs::exists(known.bios) && fs::exists(known.boot_rom);
  };
  // Waiting for another run to ask is too short to be worth a note.
  const Caller quiet{.cancellation = caller.cancellation};
  return parse(store.remember("qemu", Sha256::of(build).hex(), quiet, usable, [&] {
    const std::string version = ask_version(caller.cancellation);
    const std::string folders = run_program({{qemu_program, "-L", "help"}}, caller.cancellation);
    return fmt::format("{}\n{}\n{}\n", version, find_firmware(folders, "bios-256k.bin").string(),
                       find_firmware(folders, "pvh.bin").string());
  }));
}

}  // namespace reprise::vm
