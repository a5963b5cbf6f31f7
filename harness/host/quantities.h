// Sizes and dates as people write them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace reprise {

// "2G", "512 MiB", "1.5gb" or a number of bytes. Units are powers of 1024, as in Docker.
std::optional<uint64_t> parse_size(std::string_view text);
std::string format_size(uint64_t size_bytes);

// An ISO 8601 date, with or without a time and an offset; without an offset it is UTC.
std::optional<std::chrono::sys_seconds> parse_date(std::string_view text);

}  // namespace reprise
