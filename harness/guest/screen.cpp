#include "harness/guest/screen.h"

#include <utf8cpp/utf8.h>
#include <vterm.h>

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace reprise::guest {
namespace {

struct Cell {
  std::array<char32_t, VTERM_MAX_CHARS_PER_CELL> characters{};  // one, and those that combine
  enum Part : uint8_t { blank, whole, left_half, right_half } part = blank;
};

// The cells from `used` on are blank whatever they hold, so that a line is cleared at no cost.
struct ScreenLine {
  std::array<Cell, Screen::columns> cells;
  int used = 0;

  Cell get(int column) const { return column < used ? cells[column] : Cell{}; }

  void set(int column, const Cell& cell) {
    while (used <= column) cells[used++] = {};
    cells[column] = cell;
  }

  void erase(int start, int end) {
    if (end >= used) used = std::min(used, start);
    for (int column = start; column < std::min(end, used); ++column) cells[column] = {};
  }

  // Half of a wide character is a blank.
  std::string text() const {
    std::string text;
    for (int column = 0; column < used; ++column) {
      const Cell& cell = cells[column];
      const bool is_wide = cell.part == Cell::left_half && get(column + 1).part == Cell::right_half;
      if (!is_wide && cell.part != Cell::whole) {
        text += ' ';
        continue;
      }
      for (const char32_t character : cell.characters) {
        if (character != 0) utf8::unchecked::append(character, std::back_inserter(text));
      }
      if (is_wide) ++column;
    }
    text.erase(text.find_last_not_of(' ') + 1);
    return text;
  }
};

char32_t printable(uint32_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return is_control || is_surrogate || code > 0x10ffff ? U'\ufffd' : code;
}

// libvterm's positions follow the program's numbers, and not all of those are checked.
bool is_on_screen(const VTermRect& area) {
  return 0 <= area.start_row && area.start_row <= area.end_row && area.end_row <= Screen::rows &&
         0 <= area.start_col && area.start_col <= area.end_col && area.end_col <= Screen::columns;
}

// How many bytes at the end are the start of a UTF-8 character.
size_t count_unfinished(std::string_view bytes) {
  for (size_t count = 1; count <= std::min<size_t>(bytes.size(), 3); ++count) {
    const size_t ones = std::countl_one(static_cast<uint8_t>(bytes[bytes.size() - count]));
    if (ones != 1) return ones > count ? count : 0;
  }
  return 0;
}

}  // namespace

// libvterm calls the static functions, none of which allocates.
struct Screen::Cells {
  using Page = std::array<ScreenLine*, rows>;

  Cells() {
    for (int row = 0; row < rows; ++row) {
      shown[row] = &lines[row];
      hidden[row] = &lines[rows + row];
    }
  }

  static Page& page_of(void* self) { return static_cast<Cells*>(self)->shown; }

  static int put(VTermGlyphInfo* glyph, VTermPos at, void* self) {
    // A combining character can count towards the width.
    const int width = std::min(glyph->width, 2);
    if (width < 1 || !is_on_screen({at.row, at.row + 1, at.col, at.col + width})) return 1;
    Cell cell{.part = width == 2 ? Cell::left_half : Cell::whole};
    for (size_t i = 0; i < cell.characters.size() && glyph->chars[i] != 0; ++i) {
      cell.characters[i] = printable(glyph->chars[i]);
    }
    ScreenLine& line = *page_of(self)[at.row];
    line.set(at.col, cell);
    if (width == 2) line.set(at.col + 1, {.part = Cell::right_half});
    return 1;
  }

  // libvterm erases the part of `from` that is left behind, so whole lines can trade places.
  static int move(VTermRect to, VTermRect from, void* self) {
    if (!is_on_screen(to) || !is_on_screen(from)) return 1;
    Page& page = page_of(self);
    if (to.end_col - to.start_col == columns) {
      const int count = to.end_row - to.start_row;
      for (int i = 0; i < count; ++i) {
        const int row = to.start_row < from.start_row ? i : count - 1 - i;
        std::swap(page[to.start_row + row], page[from.start_row + row]);
      }
      return 1;
    }
    const auto copy = [](VTermPos target, VTermPos source, void* cells) {
      page_of(cells)[target.row]->set(target.col, page_of(cells)[source.row]->get(source.col));
    };
    ::vterm_copy_cells(to, from, copy, self);
    return 1;
  }

  static int erase(VTermRect area, int /*selective*/, void* self) {
    for (int row = std::max(area.start_row, 0); row < std::min(area.end_row, rows); ++row) {
      page_of(self)[row]->erase(std::max(area.start_col, 0), area.end_col);
    }
    return 1;
  }

  static int set_property(VTermProp property, VTermValue* value, void* self) {
    Cells& cells = *static_cast<Cells*>(self);
    if (property == VTERM_PROP_ALTSCREEN && (value->boolean != 0) != cells.shows_alternate) {
      cells.shows_alternate = !cells.shows_alternate;
      std::swap(cells.shown, cells.hidden);
    }
    return 1;
  }

  std::array<ScreenLine, size_t{2} * rows> lines;
  Page shown{};
  Page hidden{};
  bool shows_alternate = false;
};

Screen::Screen() : interpreter_(nullptr, ::vterm_free) {
  restart();
}

Screen::~Screen() = default;

void Screen::restart() {
  static constexpr VTermStateCallbacks callbacks{.putglyph = Cells::put,
                                                 .moverect = Cells::move,
                                                 .erase = Cells::erase,
                                                 .settermprop = Cells::set_property};
  const auto keep_reply = [](const char* bytes, size_t size_bytes, void* replies) {
    static_cast<std::string*>(replies)->append(bytes, size_bytes);
  };
  cells_ = std::make_unique<Cells>();
  held_back_.clear();
  within_ = Within::text;
  std::ignore = interpreter_.release();  // its pointers may be damaged, so it is not freed
  interpreter_.reset(::vterm_new(rows, columns));
  ::vterm_set_utf8(interpreter_.get(), 1);
  ::vterm_output_set_callback(interpreter_.get(), keep_reply, &replies_);
  VTermState* state = ::vterm_obtain_state(interpreter_.get());
  ::vterm_state_set_callbacks(state, &callbacks, cells_.get());
  ::vterm_state_reset(state, 1);
}

// libvterm has room for 16 parameters of a control sequence, and writes further ones over its heap.
bool Screen::is_excess_parameter(uint8_t byte) {
  constexpr size_t max_parameters = 16;
  constexpr uint8_t cancel = 0x18;
  constexpr uint8_t substitute = 0x1a;
  if (byte == '\033') {
    within_ = Within::escape;
    separators_ = 0;
  } else if (byte == cancel || byte == substitute) {
    within_ = Within::text;
  } else if (within_ == Within::escape && byte >= '0' && byte <= '~') {
    within_ = byte == '[' ? Within::control_sequence : Within::text;
  } else if (within_ == Within::control_sequence) {
    if (byte == ';' || byte == ':') ++separators_;
    if (byte >= '@' && byte <= '~') within_ = Within::text;
    return separators_ >= max_parameters && byte >= '0' && byte <= ';';
  }
  return false;
}

void Screen::draw(std::string_view bytes) {
  for (const char byte : bytes) {
    if (!is_excess_parameter(byte)) held_back_ += byte;
  }
  // libvterm garbles a character that comes in two pieces.
  const size_t whole_bytes = held_back_.size() - count_unfinished(held_back_);
  ::vterm_input_write(interpreter_.get(), held_back_.data(), whole_bytes);
  held_back_.erase(0, whole_bytes);
}

std::string Screen::take_replies() {
  return std::exchange(replies_, {});
}

int Screen::cursor_column() const {
  VTermPos cursor{};
  ::vterm_state_get_cursorpos(::vterm_obtain_state(interpreter_.get()), &cursor);
  return cursor.col;
}

std::string Screen::text() const {
  std::string text;
  for (const ScreenLine* line : cells_->shown) text += line->text() + '\n';
  text.erase(text.find_last_not_of('\n') + 1);
  return text.empty() ? text : text + '\n';
}

}  // namespace reprise::guest
