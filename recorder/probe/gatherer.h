// Fills one capture from a process's memory, following the structures that syscalls take.
#pragma once

#include "recorder/probe/cpu.h"
#include "recorder/syscalls/event.h"

namespace reprise {

// Once the capture is cut or has met an unreadable page, nothing more is added.
class Gatherer {
 public:
  Gatherer(const Cpu& cpu, Abi abi, uint64_t max_bytes, Capture& capture)
      : cpu_(cpu),
        word_bytes_(abi == Abi::i386 ? 4 : 8),
        max_bytes_(max_bytes),
        capture_(capture) {}

  void bytes(GuestAddress address, uint64_t size_bytes);
  void sized_by(GuestAddress address, GuestAddress size);
  void string(GuestAddress address);
  void string_list(GuestAddress array);
  void vectors(GuestAddress array, uint64_t count, uint64_t moved_bytes);
  void message(GuestAddress header, uint64_t moved_bytes);
  void messages(GuestAddress array, uint64_t count);
  void message_name(GuestAddress header);

 private:
  bool open() const { return !capture_.cut && !capture_.unreadable; }
  void append(std::string_view piece);
  uint64_t integer(GuestAddress address, size_t size_bytes);
  uint64_t word(GuestAddress array, uint64_t index) {
    return integer(array + index * word_bytes_, word_bytes_);
  }

  const Cpu& cpu_;
  size_t word_bytes_;
  uint64_t max_bytes_;
  Capture& capture_;
};

}  // namespace reprise
