// A job's standard input, output and error. The daemon never touches a pipe that a job has: a relay
// copies between that pipe and a private one.
#pragma once

#include <string>

#include "harness/guest/platform.h"

namespace reprise::guest {

// It holds what the job has not read yet, and never blocks.
class InputStream {
 public:
  // Returns the job's end, which any user can open again as /dev/stdin.
  Descriptor open(Platform& platform);

  // If the job reads no more, the bytes are dropped.
  void add(std::string_view bytes, bool last);

  size_t unsent_bytes() const { return bytes_.size() - sent_bytes_; }
  bool wants_more() const { return pipe_ && unsent_bytes() == 0; }

  // Once this has room, `write` is due. It is -1 while there is nothing to write.
  int descriptor() const { return unsent_bytes() > 0 ? pipe_.get() : -1; }
  void write();

 private:
  Descriptor pipe_;
  std::string bytes_;
  size_t sent_bytes_ = 0;
  bool complete_ = false;
};

// It keeps the head and the tail of what the job writes, and counts all of it.
class OutputStream {
 public:
  OutputStream(uint64_t head_bytes, uint64_t tail_bytes)
      : head_bytes_(head_bytes), tail_bytes_(tail_bytes) {}

  // Returns the job's end, which any user can open again as /dev/stdout.
  Descriptor open(Platform& platform);

  // In place of `open`: reads a pseudo-terminal, which has no end.
  void watch(Descriptor terminal) { pipe_ = std::move(terminal); }

  int descriptor() const { return pipe_.get(); }
  void read();

  // Takes in what has been written so far, and no more.
  void close(Platform& platform);

  // How much of the head has not been passed on.
  size_t waiting_bytes() const { return head_.size(); }

  // Moves that to the end of `output`, and brings the size there up to date.
  void pass_head(Output& output);

  // Likewise with the tail too. What comes later has a head, a tail and a size of its own.
  void pass_all(Output& output);

 private:
  void add_to_tail(std::string_view bytes);

  uint64_t head_bytes_;
  uint64_t tail_bytes_;
  uint64_t size_bytes_ = 0;
  Descriptor pipe_;
  Descriptor wanted_;  // once this is closed, `pipe_` gives what is there and ends
  std::string head_;
  std::string tail_;       // a ring, once it is full
  size_t tail_start_ = 0;  // where its oldest byte is
};

}  // namespace reprise::guest
