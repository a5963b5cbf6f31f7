#include "recorder/ebpf/assembler.h"

#include <doctest/doctest.h>

#include <random>

#include "recorder/ebpf/records.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

using namespace std::string_literals;

template <typename Head>
std::string with_head(const Head& head, const std::string& rest) {
  return std::string(reinterpret_cast<const char*>(&head), sizeof head) + rest;
}

std::string capture(EbpfCapture head, const std::string& bytes) {
  head.size_bytes = bytes.size();
  return with_head(head, bytes);
}

std::string record(EbpfRecord head, const std::string& captures = "") {
  head.size_bytes = sizeof head + captures.size();
  return with_head(head, captures);
}

std::vector<SyscallEvent> assemble(Assembler& assembler, const std::string& records) {
  std::vector<SyscallEvent> events;
  const auto keep = [&](const std::string& block) { read_block(block, events); };
  assembler.add(records, keep);
  assembler.flush(keep);
  return events;
}

const std::string open_call =
    record({.kind = ebpf_entry, .task = 1, .time_ns = 20},
           capture({.argument = 1, .kind = ebpf_string, .unreadable = 1}, "")) +
    record({.kind = ebpf_lookup, .task = 1},
           capture({.argument = 1, .kind = ebpf_resolved_file, .form = ebpf_names}, "b\0a\0"s)) +
    record({.kind = ebpf_second_reading, .task = 1},
           capture({.argument = 1, .kind = ebpf_string}, "link"));

TEST_CASE("late captures go with the exit, also through a checkpoint") {
  Assembler first;
  CHECK(assemble(first, open_call).size() == 1);
  Assembler restored;
  restored.restore(first.save());
  restored.number_calls_from(7);
  const auto events =
      assemble(restored, record({.kind = ebpf_exit, .task = 1, .time_ns = 10, .result = 3},
                                capture({.kind = ebpf_result_descriptor, .form = ebpf_unmounted},
                                        "\7\0\0\0\0\0\0\0pipefs\0\0"s)));
  REQUIRE(events.size() == 1);
  CHECK((events[0].call == 0 && events[0].result == 3 && events[0].time == GuestNs{20}));
  std::vector<std::string> texts;
  for (const Capture& taken : events[0].captures) texts.push_back(taken.bytes);
  CHECK(texts == std::vector<std::string>{"/a/b", "link", "pipe:[7]"});
}

TEST_CASE("losses are placed before the next call that was recorded") {
  Assembler assembler;
  assemble(assembler, record({.kind = ebpf_entry}) + record({.kind = ebpf_exit, .dropped = 2}) +
                          record({.kind = ebpf_entry, .dropped = 5}) +
                          record({.kind = ebpf_exit, .dropped = 4}) +
                          record({.kind = ebpf_tally, .dropped = 6}));
  CHECK(assembler.take_losses() == std::vector<Loss>{{1, 5}, {2, 1}});
  CHECK(assembler.take_losses().empty());
}

TEST_CASE("spoilt records are refused, or give a block that can be read") {
  std::mt19937 random(8);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string records = open_call + record({.kind = ebpf_exit, .task = 1});
    for (int count = 0; count < 4; ++count) {
      records[random() % records.size()] = static_cast<char>(random());
    }
    Assembler assembler;
    std::vector<std::string> blocks;
    const auto keep = [&](const std::string& block) { blocks.push_back(block); };
    try {
      assembler.add(records, keep);
    } catch (const DamagedData&) {
      ++refused;
    }
    assembler.flush(keep);
    std::vector<SyscallEvent> events;
    for (const std::string& block : blocks) REQUIRE_NOTHROW(read_block(block, events));
  }
  CHECK((refused > 0 && refused < 2000));
}

}  // namespace
}  // namespace reprise
