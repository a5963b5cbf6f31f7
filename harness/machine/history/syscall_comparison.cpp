#include "harness/machine/history/syscall_comparison.h"

#include "recorder/decoder/signature.h"
#include "recorder/syscalls/block.h"

namespace reprise {
namespace {

// Makes the event what it would have been with this limit on I/O.
void limit_data(SyscallEvent& event, uint64_t max_bytes) {
  for (Capture& capture : event.captures) {
    const bool had_more = capture.bytes.size() > max_bytes ||
                          (capture.bytes.size() == max_bytes && capture.unreadable);
    if (!is_io(capture.kind) || !had_more) continue;
    capture.bytes.resize(max_bytes);
    capture.cut = true;
    capture.unreadable = false;
  }
}

}  // namespace

std::optional<Divergence> SyscallComparison::compare(const std::string& replayed_block) {
  read_block(replayed_block, replayed_);
  for (SyscallEvent& replayed : replayed_) {
    SyscallEvent* recorded = next_recorded();
    if (recorded != nullptr && common_data_bytes_) {
      limit_data(*recorded, *common_data_bytes_);
      limit_data(replayed, *common_data_bytes_);
    }
    if (recorded == nullptr || *recorded != replayed) return describe(recorded, &replayed);
  }
  return std::nullopt;
}

std::optional<Divergence> SyscallComparison::finish_exchange() {
  if (const SyscallEvent* left = next_recorded()) return describe(left, nullptr);
  return std::nullopt;
}

SyscallEvent* SyscallComparison::next_recorded() {
  while (position_ == recorded_.size()) {
    ran_out_ = !next_block_(recorded_);
    if (ran_out_) return nullptr;
    position_ = 0;
  }
  SyscallEvent& event = recorded_[position_++];
  if (begins_call(event.kind)) {
    last_call_[event.thread.tid] = {event.abi, event.number};
    calls_seen_ = event.call + 1;
  }
  return &event;
}

Divergence SyscallComparison::describe(const SyscallEvent* recorded, const SyscallEvent* replayed) {
  const auto [abi, number] = last_call_[recorded != nullptr ? recorded->thread.tid : 0];
  return describe_events(recorded, replayed, call_name(abi, number));
}

}  // namespace reprise
