#include "harness/machine/daemon.h"

#include "recorder/codec/message.h"
#include "recorder/schema/protocol.capnp.h"

namespace reprise {

std::string boot_request(uint64_t memory_bytes, const std::vector<std::string>& symbols) {
  return write_message<wire::Request>([&](wire::Request::Builder request) {
    auto boot = request.initBoot();
    boot.setMemoryBytes(memory_bytes);
    auto names = boot.initSymbols(symbols.size());
    for (size_t i = 0; i < symbols.size(); ++i) names.set(i, symbols[i]);
  });
}

std::vector<uint64_t> read_boot_report(std::string_view report) {
  return read_message<wire::Report>(report, [](wire::Report::Reader in) {
    if (in.isFailure()) {
      throw HostError(std::string("could not boot the image: ") + in.getFailure().cStr());
    }
    if (!in.getBooted().getHasShell()) {
      throw InputError("the image has no shell: commands need bash or /bin/sh");
    }
    std::vector<uint64_t> addresses;
    for (const uint64_t address : in.getBooted().getAddresses()) addresses.push_back(address);
    return addresses;
  });
}

}  // namespace reprise
