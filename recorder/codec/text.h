// Bytes as text. What a guest, an agent or a trace says goes through here before a person sees it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reprise {

bool is_utf8(std::string_view bytes);

// Replaces what is not UTF-8 with U+FFFD.
std::string to_utf8(std::string_view bytes);

// Text that cannot steer a terminal. Control characters, characters that reorder text, and bytes
// that are not UTF-8 are written as \xNN; only tabs and line feeds stay.
std::string printable(std::string_view bytes);

// The same on one line, cut to about `max_bytes` of the input with "..." for the rest.
std::string printable_line(std::string_view bytes, size_t max_bytes = std::string_view::npos);

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace reprise
