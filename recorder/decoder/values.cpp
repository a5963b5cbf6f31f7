#include "recorder/decoder/values.h"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "recorder/codec/text.h"

namespace reprise {
namespace {

constexpr int64_t max_errno = 4095;
constexpr int32_t first_realtime_signal = 32;
constexpr int32_t last_signal = 64;

struct KernelError {
  int number;
  std::string_view name;
  std::string_view meaning;
};

// The C library has no names for these. A call that a signal interrupts ends with one of the first
// four, which the kernel then turns into EINTR or a new call.
constexpr auto kernel_errors = std::to_array<KernelError>({
    {512, "ERESTARTSYS", "Interrupted; restarts unless a handler lacks SA_RESTART"},
    {513, "ERESTARTNOINTR", "Interrupted; restarts"},
    {514, "ERESTARTNOHAND", "Interrupted; restarts unless a handler runs"},
    {516, "ERESTART_RESTARTBLOCK", "Interrupted; resumes as restart_syscall unless a handler runs"},
    {524, "ENOTSUPP", "Operation not supported"},
});

}  // namespace

std::string hex_text(uint64_t value) {
  return value == 0 ? "0" : fmt::format("{:#x}", value);
}

std::string pointer_text(uint64_t address) {
  return address == 0 ? "NULL" : hex_text(address);
}

std::string symbols_text(const Symbols& symbols, uint64_t value) {
  std::string text;
  uint64_t named_bits = 0;
  const auto append = [&text](std::string_view part) {
    text.append(text.empty() ? "" : "|").append(part);
  };
  for (const Symbol& symbol : symbols) {
    if ((symbol.mask & named_bits) != 0 || (value & symbol.mask) != symbol.value) continue;
    append(symbol.name);
    named_bits |= symbol.mask;
  }
  const uint64_t rest = value & ~named_bits;
  if (rest != 0 || text.empty()) append(hex_text(rest));
  return text;
}

std::string mode_text(uint64_t mode) {
  const std::string permissions = fmt::format("0{:02o}", mode & 07777);
  const uint64_t type = mode & 0170000;
  return type == 0 ? permissions : symbols_text(symbols::file_types, type) + "|" + permissions;
}

std::string signal_text(int32_t signal) {
  if (signal < 1 || signal > last_signal) return std::to_string(signal);
  if (signal == first_realtime_signal) return "SIGRTMIN";
  if (signal > first_realtime_signal) {
    return fmt::format("SIGRT_{}", signal - first_realtime_signal);
  }
  return fmt::format("SIG{}", ::sigabbrev_np(signal));
}

std::string escaped_text(std::string_view bytes) {
  constexpr std::string_view special = "\"\\\n\r\t";
  constexpr std::string_view letters = "\"\\nrt";
  std::string text;
  for (const char byte : bytes) {
    if (const size_t index = special.find(byte); index != std::string_view::npos) {
      text += {'\\', letters[index]};
    } else {
      text += byte;
    }
  }
  return printable_line(text);
}

std::string quoted_text(std::string_view bytes, bool more) {
  return fmt::format("\"{}\"{}", escaped_text(bytes), more ? "..." : "");
}

std::string descriptor_text(int32_t descriptor, std::optional<std::string_view> name) {
  if (!name) return std::to_string(descriptor);
  return fmt::format("{}<{}>", descriptor, escaped_text(*name));
}

std::optional<ErrorCode> error_of(int64_t result) {
  if (result >= 0 || result < -max_errno) return std::nullopt;
  const auto number = static_cast<int>(-result);
  if (const char* name = ::strerrorname_np(number)) return {{name, ::strerrordesc_np(number)}};
  for (const KernelError& error : kernel_errors) {
    if (error.number == number) return {{std::string(error.name), error.meaning}};
  }
  return {{fmt::format("E{}", number), "Unknown error"}};
}

}  // namespace reprise
