// The text that a terminal shows. libvterm interprets what programs write, and says what to put
// where. Its own screen layer is not used: that copies every cell to scroll by one line.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

struct VTerm;

namespace reprise::guest {

class Screen {
 public:
  static constexpr int rows = 40;
  static constexpr int columns = 160;

  Screen();
  ~Screen();

  // Takes what a program has written, which may be cut anywhere.
  void draw(std::string_view bytes);

  // Starts with a blank screen, after a `draw` that never returned.
  void restart();

  // What the terminal answers to queries, such as the one for the cursor's position.
  std::string take_replies();

  int cursor_column() const;

  // UTF-8, each line with its newline. Trailing blanks and blank last lines are left out.
  std::string text() const;

 private:
  struct Cells;

  bool is_excess_parameter(uint8_t byte);

  std::unique_ptr<Cells> cells_;
  std::unique_ptr<VTerm, void (*)(VTerm*)> interpreter_;
  std::string held_back_;  // the start of a character whose other bytes have yet to come
  std::string replies_;
  enum class Within : uint8_t { text, escape, control_sequence } within_ = Within::text;
  size_t separators_ = 0;  // of the control sequence's parameters
};

}  // namespace reprise::guest
