// Holds a replay's syscalls against the recording's, event by event, wherever their blocks end.
#pragma once

#include <functional>
#include <unordered_map>

#include "harness/machine/history/divergence.h"

namespace reprise {

class SyscallComparison {
 public:
  // Fills its argument with the next recorded block of this exchange, if there is one.
  using NextBlock = std::function<bool(std::vector<SyscallEvent>&)>;

  // If the two sides capture different amounts of I/O, `common_data_bytes` is the lesser.
  SyscallComparison(NextBlock next_block, std::optional<uint64_t> common_data_bytes)
      : next_block_(std::move(next_block)), common_data_bytes_(common_data_bytes) {}

  std::optional<Divergence> compare(const std::string& replayed_block);

  // At the end of an exchange the recording must have no event left.
  std::optional<Divergence> finish_exchange();

  // The number of the last syscall that was met, plus one; 0 before the first.
  uint64_t calls_seen() const { return calls_seen_; }

  // Whether the last difference was that the recording has no further event.
  bool ran_out() const { return ran_out_; }

 private:
  SyscallEvent* next_recorded();
  Divergence describe(const SyscallEvent* recorded, const SyscallEvent* replayed);

  NextBlock next_block_;
  std::optional<uint64_t> common_data_bytes_;
  std::vector<SyscallEvent> recorded_;
  std::vector<SyscallEvent> replayed_;
  size_t position_ = 0;
  uint64_t calls_seen_ = 0;
  bool ran_out_ = false;
  std::unordered_map<uint32_t, std::pair<Abi, int32_t>> last_call_;  // by tid
};

}  // namespace reprise
