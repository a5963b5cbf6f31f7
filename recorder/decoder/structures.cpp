#include "recorder/decoder/structures.h"

#include <fmt/format.h>
#include <linux/openat2.h>
#include <linux/sched.h>
#include <sys/wait.h>

#include <bit>
#include <cstddef>
#include <vector>

#include "recorder/decoder/values.h"

namespace reprise {
namespace {

// A set of more than half of the signals is written as ~[the rest].
std::string signals_text(uint64_t set) {
  const bool inverted = std::popcount(set) > 32;
  std::vector<std::string> names;
  for (uint64_t left = inverted ? ~set : set; left != 0; left &= left - 1) {
    names.push_back(signal_text(std::countr_zero(left) + 1).substr(std::size("SIG") - 1));
  }
  return fmt::format("{}[{}]", inverted ? "~" : "", fmt::join(names, " "));
}

std::string handler_text(uint64_t handler) {
  if (handler == 0) return "SIG_DFL";
  return handler == 1 ? "SIG_IGN" : hex_text(handler);
}

}  // namespace

std::string duration_text(const Fields& timespec) {
  return fmt::format("{{tv_sec={}, tv_nsec={}}}", signed_word(timespec.word(0), timespec.abi()),
                     timespec.word(1));
}

std::string duration64_text(const Fields& timespec) {
  // On i386 the upper half of tv_nsec is padding.
  return fmt::format("{{tv_sec={}, tv_nsec={}}}", timespec.at<int64_t>(0),
                     Fields(timespec.from(8), timespec.abi()).word(0));
}

std::string signal_set_text(const Fields& set) {
  return signals_text(set.at<uint64_t>(0));
}

std::string signal_action_text(const Fields& action) {
  return fmt::format("{{sa_handler={}, sa_mask={}, sa_flags={}}}", handler_text(action.word(0)),
                     signals_text(action.at<uint64_t>(size_t{3} * word_bytes(action.abi()))),
                     symbols_text(symbols::action_flags, static_cast<uint32_t>(action.word(1))));
}

std::string open_how_text(const Fields& how) {
  return fmt::format(
      "{{flags={}, mode={}, resolve={}}}",
      symbols_text(symbols::open_flags, how.at<uint64_t>(offsetof(open_how, flags))),
      mode_text(how.at<uint64_t>(offsetof(open_how, mode))),
      symbols_text(symbols::resolve_flags, how.at<uint64_t>(offsetof(open_how, resolve))));
}

std::string clone_args_text(const Fields& arguments) {
  return fmt::format(
      "{{flags={}, exit_signal={}, stack={}, stack_size={}}}",
      symbols_text(symbols::clone_options, arguments.at<uint64_t>(offsetof(clone_args, flags))),
      signal_text(arguments.at<int32_t>(offsetof(clone_args, exit_signal))),
      pointer_text(arguments.at<uint64_t>(offsetof(clone_args, stack))),
      hex_text(arguments.at<uint64_t>(offsetof(clone_args, stack_size))));
}

std::string descriptor_pair_text(const Fields& pair) {
  return fmt::format("[{}, {}]", pair.at<int32_t>(0), pair.at<int32_t>(4));
}

std::string wait_status_text(const Fields& status) {
  const auto bits = status.at<int32_t>(0);
  if (WIFEXITED(bits)) {
    return fmt::format("[{{WIFEXITED(s) && WEXITSTATUS(s) == {}}}]", WEXITSTATUS(bits));
  }
  if (WIFSTOPPED(bits)) {
    return fmt::format("[{{WIFSTOPPED(s) && WSTOPSIG(s) == {}}}]", signal_text(WSTOPSIG(bits)));
  }
  if (WIFCONTINUED(bits)) return "[{WIFCONTINUED(s)}]";
  return fmt::format("[{{WIFSIGNALED(s) && WTERMSIG(s) == {}{}}}]", signal_text(WTERMSIG(bits)),
                     WCOREDUMP(bits) != 0 ? " && WCOREDUMP(s)" : "");
}

std::string child_info_text(const Fields& info) {
  if (info.at<int32_t>(0) == 0) return "{}";  // WNOHANG, and no child had news
  const auto code = info.at<uint32_t>(8);
  // The pid, uid and status follow three ints, aligned to a word.
  const Fields child(info.from(8 + word_bytes(info.abi())), info.abi());
  const auto status = child.at<int32_t>(8);
  return fmt::format("{{si_code={}, si_pid={}, si_status={}}}",
                     symbols_text(symbols::child_events, code), child.at<int32_t>(0),
                     code == CLD_EXITED ? std::to_string(status) : signal_text(status));
}

}  // namespace reprise
