// Syscall events as the SyscallBlock of syscalls.capnp.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "recorder/syscalls/event.h"

namespace reprise {

constexpr bool begins_call(EventKind kind) {
  return kind == EventKind::entry || kind == EventKind::birth;
}

class BlockBuilder {
 public:
  // `next_call` is the number that the next entry or birth has.
  explicit BlockBuilder(uint64_t next_call = 0) : first_call_(next_call), next_call_(next_call) {}

  uint64_t next_call() const { return next_call_; }
  void add(const SyscallEvent& event);

  bool empty() const { return events_.empty(); }
  bool full() const;

  // Returns the block and starts the next.
  std::string finish();

 private:
  // An event without the parts that need memory of their own.
  struct Event {
    GuestNs time;
    EventKind kind;
    Abi abi;
    uint16_t thread;
    int32_t number;
    uint8_t capture_count;
    std::array<uint64_t, 6> arguments;
    int64_t result;
    uint64_t calls_ago;
  };
  struct CaptureHead {
    uint8_t argument;
    CaptureKind kind;
    bool cut;
    bool unreadable;
    uint32_t size_bytes;
  };

  uint16_t index_of(const Thread& thread);

  uint64_t first_call_;
  uint64_t next_call_;
  std::vector<Thread> threads_;
  std::vector<Event> events_;
  std::vector<CaptureHead> captures_;
  std::string bytes_;
};

// Replaces `events` with the block's, keeping the memory that they hold. Throws DamagedData.
void read_block(std::string_view block, std::vector<SyscallEvent>& events);

}  // namespace reprise
