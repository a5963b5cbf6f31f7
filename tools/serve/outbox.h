// Lines for a peer that may be slow to read them, kept so that the writer never blocks.
#pragma once

#include <cstdint>
#include <deque>
#include <string>

namespace reprise {

class Outbox {
 public:
  explicit Outbox(int descriptor) : descriptor_(descriptor) {}

  // Writes what the peer takes now, and keeps the rest.
  void send(std::string line);

  // Writes more. Call it when the descriptor is ready for that.
  void flush();

  uint64_t waiting_bytes() const { return waiting_bytes_; }

  // The peer has closed its end. All that is sent from then on is dropped.
  bool is_broken() const { return broken_; }

 private:
  int descriptor_;
  std::deque<std::string> lines_;
  size_t written_bytes_ = 0;  // of the first line
  uint64_t waiting_bytes_ = 0;
  bool broken_ = false;
};

}  // namespace reprise
