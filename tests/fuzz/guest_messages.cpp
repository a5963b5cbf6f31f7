// All that a guest can send: reports, the eBPF tracer's records, files and a terminal's screen.

#include "harness/machine/daemon.h"
#include "recorder/codec/message.h"
#include "recorder/ebpf/assembler.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/tally.h"
#include "replay/inspect/bundle.h"
#include "replay/inspect/screen_filter.h"
#include "tests/fuzz/target.h"

namespace reprise {
namespace {

void take_report(const std::string& report) {
  static const std::string start = write_message<wire::Request>(
      [](wire::Request::Builder out) { out.initStart().setShown(true); });
  Tally tally;
  for (int time = 0; time < 2; ++time) tally.add(start, {report});
  const std::string stored = encode(Step{.result = tally.take_step()});
  require(read_own([&] { return encode(decode_step(stored)); }) == stored,
          "a step is read back as it was stored");
}

void take_records(const std::string& records) {
  const auto read_back = [](const std::string& block) {
    std::vector<SyscallEvent> events;
    read_own([&] { read_block(block, events); });
  };
  Assembler assembler;
  assembler.add(records, read_back);
  assembler.flush(read_back);
  read_own([&] { Assembler().restore(assembler.save()); });
}

void take_screen(const std::string& screen) {
  const std::string passed = ScreenFilter().pass(screen);
  require(passed.find("\033]") == std::string::npos, "no command reaches the user's terminal");
  require(ScreenFilter().pass(passed) == passed, "what has passed would pass again");
}

}  // namespace

void fuzz(uint8_t kind, const std::string& bytes) {
  if (kind == 'r') take_report(bytes);
  if (kind == 'b') read_boot_report(bytes);
  if (kind == 'e') take_records(bytes);
  if (kind == 'f')
    require(Bundle(bytes).size_bytes() <= 4 * bytes.size() + 8192, "files stay small");
  if (kind == 's') take_screen(bytes);
}

}  // namespace reprise
