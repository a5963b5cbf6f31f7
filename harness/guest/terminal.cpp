#include "harness/guest/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "recorder/system/errors.h"

namespace reprise::guest {

Terminal::Terminal(const std::filesystem::path& root)
    : master_(open_file(root / "dev/pts/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK)) {
  checked(::unlockpt(master_.get()), "unlock the terminal");
  held_open_ = open_program_end();
  termios settings{};
  checked(::tcgetattr(held_open_.get(), &settings), "set up the terminal");
  settings.c_iflag |= IUTF8;
  checked(::tcsetattr(held_open_.get(), TCSANOW, &settings), "set up the terminal");
}

Descriptor Terminal::open_master() const {
  return Descriptor(checked(::dup(master_.get()), "read the terminal"));
}

Descriptor Terminal::open_program_end() const {
  return Descriptor(
      checked(::ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY), "open the terminal"));
}

void Terminal::resize(uint16_t rows, uint16_t columns) const {
  const winsize size{.ws_row = rows, .ws_col = columns};
  checked(::ioctl(master_.get(), TIOCSWINSZ, &size), "resize the terminal");
}

void Terminal::queue(std::string_view keys) {
  if (typed_bytes_ >= untyped_bytes()) keys_.erase(0, std::exchange(typed_bytes_, 0));
  keys_ += keys;
}

void Terminal::type() {
  if (untyped_bytes() == 0) return;
  const ssize_t count = ::write(master_.get(), &keys_[typed_bytes_], untyped_bytes());
  if (count > 0) typed_bytes_ += count;
}

void Terminal::make_way_for_interrupt(std::string_view keys) {
  termios settings{};
  if (::tcgetattr(held_open_.get(), &settings) != 0) return;
  const bool interrupts = (settings.c_lflag & (ISIG | NOFLSH)) == ISIG &&
                          keys.starts_with(static_cast<char>(settings.c_cc[VINTR]));
  if (!interrupts) return;
  typed_bytes_ = keys_.size();
  // The first is for what is on its way from the master, and the second for what has arrived.
  ::tcflush(master_.get(), TCOFLUSH);
  ::tcflush(held_open_.get(), TCIFLUSH);
}

void take_terminal() {
  checked(::ioctl(STDIN_FILENO, TIOCSCTTY, 0), "take the terminal");
}

}  // namespace reprise::guest
