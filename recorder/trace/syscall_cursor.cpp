#include "recorder/codec/compression.h"
#include "recorder/syscalls/block.h"
#include "recorder/syscalls/joining.h"
#include "recorder/trace/reader.h"
#include "recorder/trace/record.h"

namespace reprise {

struct SyscallCursor::State {
  RecordCursor blocks;
  Statement late_return;
  std::vector<SyscallEvent> events;
  std::vector<Syscall> calls;
  size_t position = 0;

  void join(uint32_t step, const std::string& block) {
    read_block(block, events);
    calls.clear();
    position = 0;
    for (SyscallEvent& event : events) {
      if (begins_call(event.kind)) {
        calls.push_back(begin_call(step, event));
      } else if (event.kind == EventKind::exit && !calls.empty() &&
                 event.call - calls[0].seq < calls.size()) {
        end_call(calls[event.call - calls[0].seq], event);
      }
    }
  }

  void join_late_return(Syscall& call) {
    if (!late_return.with(call.seq).next()) return;
    read_block(decompress(late_return.bytes(0), max_record_bytes), events);
    late_return.run();
    if (events.size() == 1) end_call(call, events[0]);
  }
};

SyscallCursor::SyscallCursor(const Database& database, const std::string& condition)
    : state_(new State{RecordCursor(database, condition),
                       Statement(database, "SELECT data FROM late_returns WHERE seq = ?")}) {}

SyscallCursor::SyscallCursor(SyscallCursor&&) noexcept = default;
SyscallCursor::~SyscallCursor() = default;

const Syscall* SyscallCursor::next() {
  State& state = *state_;
  while (state.position == state.calls.size()) {
    const Record* record = state.blocks.next();
    if (record == nullptr) return nullptr;
    state.blocks.decode([&](const std::string& block) { state.join(record->step, block); });
  }
  Syscall& call = state.calls[state.position++];
  if (!call.result) state.blocks.decode([&](const auto&) { state.join_late_return(call); });
  return &call;
}

}  // namespace reprise
