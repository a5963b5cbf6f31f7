#include "recorder/codec/text.h"

#include <kj/encoding.h>
#include <utf8cpp/utf8.h>

namespace reprise {
namespace {

bool steers_terminal(char32_t point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool reorders =
      (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return control || reorders;
}

void append_escaped(std::string& text, std::string_view bytes) {
  for (const char byte : bytes) text += byte == '\n' ? "\\n" : "\\x" + to_hex({&byte, 1});
}

std::string escape_except(std::string_view bytes, std::string_view kept) {
  std::string text;
  const char* next = bytes.data();
  const char* const end = next + bytes.size();
  while (next != end) {
    const char* const invalid = utf8::find_invalid(next, end);
    while (next != invalid) {
      const char* const start = next;
      const char32_t point = utf8::unchecked::next(next);
      if (steers_terminal(point) && kept.find(*start) == std::string_view::npos) {
        append_escaped(text, {start, next});
      } else {
        text.append(start, next);
      }
    }
    if (next != end) append_escaped(text, {next++, 1});
  }
  return text;
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  return utf8::is_valid(bytes.begin(), bytes.end());
}

std::string to_utf8(std::string_view bytes) {
  std::string text;
  utf8::unchecked::replace_invalid(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

std::string printable(std::string_view bytes) {
  return escape_except(bytes, "\t\n");
}

std::string printable_line(std::string_view bytes, size_t max_bytes) {
  if (bytes.size() <= max_bytes) return escape_except(bytes, "");
  const auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  for (int i = 0; i < 3 && max_bytes > 0 && continues_character(bytes[max_bytes]); ++i) --max_bytes;
  return escape_except(bytes.substr(0, max_bytes), "") + "...";
}

std::string to_hex(std::string_view bytes) {
  return kj::encodeHex(kj::arrayPtr(bytes.data(), bytes.size()).asBytes()).cStr();
}

std::string to_base64(std::string_view bytes) {
  return kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes()).cStr();
}

std::optional<std::string> from_base64(std::string_view text) {
  const auto bytes = kj::decodeBase64(kj::arrayPtr(text.data(), text.size()));
  if (bytes.hadErrors) return std::nullopt;
  return std::string(bytes.begin(), bytes.end());
}

}  // namespace reprise
