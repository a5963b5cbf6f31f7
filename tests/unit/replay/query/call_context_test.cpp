#include "replay/query/call_context.h"

#include "recorder/syscalls/block.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/writer.h"
#include "tests/unit/support/property.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

// A guest whose processes come and go with few pids, and that can be rolled back.
struct BusyGuest {
  struct State {
    GuestNs clock;
    std::map<uint32_t, int64_t> living;  // ids by pid
  };

  TraceWriter writer;
  BlockBuilder block{0};
  State state;
  std::vector<State> after_step;
  int64_t next_id = 1;
  std::vector<std::pair<int64_t, bool>> expected;  // each call's process, and if it is in a gap

  void add_events(bool in_gap) {
    for (const uint32_t pid :
         *rc::gen::container<std::vector<uint32_t>>(3, rc::gen::element(2, 3))) {
      SyscallEvent event{.call = block.next_call(), .time = state.clock, .thread = {pid, pid}};
      if (state.living.try_emplace(pid, next_id).second) {
        event.kind = EventKind::birth;
        ++next_id;
      }
      block.add(event);
      expected.emplace_back(state.living[pid], in_gap);
      if (*rc::gen::element(true, false, false)) {
        block.add({EventKind::death, block.next_call(), state.clock, event.thread});
        state.living.erase(pid);
      }
      ++state.clock.count;
    }
  }

  void take_step() {
    Step step{.index = writer.step_count(), .parent = writer.step_count() - 1};
    if (step.index > 1 && *rc::gen::element(true, false, false)) {
      step.kind = StepKind::rollback;
      state =
          after_step[step.parent.emplace(*rc::gen::resize(100, rc::gen::inRange(0U, step.index)))];
    } else {
      add_events(step.index > 0);
      step.result.started = state.clock;
      add_events(false);
      writer.add(RecordKind::syscalls, block.finish());
      step.syscalls = writer.syscalls_in_step();
    }
    writer.add(RecordKind::step, encode(step));
    after_step.push_back(state);
  }
};

TEST_CASE("a call has its own process and its gap, though pids and times come again") {
  check_property(
      [] {
        const TemporaryFolder folder;
        BusyGuest guest{.writer{{folder.path() / "a.trace"}, {}}};
        while (guest.after_step.size() < 20) guest.take_step();
        const TraceReader trace(folder.path() / "a.trace");
        CallContext context(trace);
        std::vector<std::pair<int64_t, bool>> found;
        for (SyscallCursor calls = trace.syscalls(); const Syscall* call = calls.next();) {
          found.emplace_back(context.process_of(*call).value_or(0), context.is_in_gap(*call));
        }
        RC_ASSERT(found == guest.expected);
      },
      20);
}

}  // namespace
}  // namespace reprise
