// A pseudo-terminal, and the keys that wait for room in it.
#pragma once

#include <filesystem>
#include <string>

#include "recorder/system/descriptor.h"

namespace reprise::guest {

class Terminal {
 public:
  // `root` is the root folder as commands see it, so that they find the terminal in their /dev/pts.
  explicit Terminal(const std::filesystem::path& root);

  // The master, which gives the programs' output and never blocks.
  int descriptor() const { return master_.get(); }

  // Each makes a new descriptor.
  Descriptor open_master() const;
  Descriptor open_program_end() const;

  // The kernel sends SIGWINCH only if the size is new.
  void resize(uint16_t rows, uint16_t columns) const;

  void queue(std::string_view keys);
  size_t untyped_bytes() const { return keys_.size() - typed_bytes_; }

  // Types as much of the queue as there is room for.
  void type();

  // Ctrl-C discards what was typed ahead, but only once the kernel gets to it, which it does not
  // while the terminal is full. So if the keys start with one, this discards it beforehand.
  void make_way_for_interrupt(std::string_view keys);

 private:
  Descriptor master_;
  Descriptor held_open_;  // or reading the master would fail whenever no program has the terminal
  std::string keys_;
  size_t typed_bytes_ = 0;
};

// For the program, once it leads a session: standard input becomes its controlling terminal.
void take_terminal();

}  // namespace reprise::guest
