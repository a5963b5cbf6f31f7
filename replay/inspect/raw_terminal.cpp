#include "replay/inspect/raw_terminal.h"

#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "harness/host/cancellation.h"
#include "recorder/system/errors.h"
#include "replay/inspect/screen_filter.h"

namespace reprise {
namespace {

constexpr cc_t leave_key = ']' & 0x1f;
constexpr std::array deadly_signals{SIGINT, SIGTERM, SIGHUP,  SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,
                                    SIGFPE, SIGILL,  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};

// A signal handler can reach nothing but globals.
termios former_settings;
std::array<struct sigaction, NSIG> former_actions;

// Keys that the guest never got are dropped: they were not meant for the user's own shell.
void put_back() {
  ::tcsetattr(STDIN_FILENO, TCSANOW, &former_settings);
  ::tcflush(STDIN_FILENO, TCIFLUSH);
  if (::isatty(STDOUT_FILENO) == 0) return;
  [[maybe_unused]] const ssize_t written =
      ::write(STDOUT_FILENO, ScreenFilter::reset.data(), ScreenFilter::reset.size());
}

void on_signal(int number) {
  const auto note_interrupt = former_actions[number].sa_handler;
  if (note_interrupt != SIG_DFL && cancelling_signal() == 0) return note_interrupt(number);
  put_back();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

RawTerminal::RawTerminal() {
  checked(::tcgetattr(STDIN_FILENO, &former_settings), "read the terminal's settings");
  termios raw = former_settings;
  ::cfmakeraw(&raw);
  raw.c_lflag |= ISIG;
  raw.c_cc[VINTR] = leave_key;
  raw.c_cc[VQUIT] = raw.c_cc[VSUSP] = _POSIX_VDISABLE;

  for (const int number : deadly_signals) {
    ::sigaction(number, nullptr, &former_actions[number]);
    if (former_actions[number].sa_handler != SIG_IGN) std::signal(number, on_signal);
  }
  checked(::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw), "set up the terminal");
}

RawTerminal::~RawTerminal() {
  put_back();
  for (const int number : deadly_signals) ::sigaction(number, &former_actions[number], nullptr);
  // It has had its one chance to be noted, and the process is to die of it in the end.
  if (const int noted = cancelling_signal()) std::signal(noted, SIG_DFL);
}

}  // namespace reprise
