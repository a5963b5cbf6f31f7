// Numbers and strings, written as strace writes them. The text is always printable, on one line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/decoder/symbols.h"

namespace reprise {

std::string hex_text(uint64_t value);
std::string pointer_text(uint64_t address);

// O_WRONLY|O_CREAT, with the bits that have no name in hexadecimal.
std::string symbols_text(const Symbols& symbols, uint64_t value);

// S_IFIFO|0644
std::string mode_text(uint64_t mode);

std::string signal_text(int32_t signal);

// With C's escapes. UTF-8 stays as it is.
std::string escaped_text(std::string_view bytes);

// The same in quotes, followed by "..." if there was more.
std::string quoted_text(std::string_view bytes, bool more = false);

// 3</etc/passwd>
std::string descriptor_text(int32_t descriptor, std::optional<std::string_view> name);

struct ErrorCode {
  std::string name;  // ENOENT
  std::string_view meaning;
};

// The error that a syscall's result stands for, if it is one.
std::optional<ErrorCode> error_of(int64_t result);

}  // namespace reprise
