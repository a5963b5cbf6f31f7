#include "harness/host/json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr size_t quoted_cause_bytes = 200;

// The parser has no limit on depth, and takes a NUL for the end of its input.
void check_outline(std::string_view text) {
  size_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    if (byte == '\0') throw InputError(fmt::format("not JSON at column {}: a NUL byte", i + 1));
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (byte == '\\') ++i;
    } else if (byte == '[' || byte == '{') {
      if (++depth > max_json_depth) {
        throw InputError(fmt::format("nested deeper than {} levels", max_json_depth));
      }
    } else if ((byte == ']' || byte == '}') && depth > 0) {
      --depth;
    }
  }
}

// The library's message, without its error number and its copy of the input.
std::string cause_of(const nlohmann::json::exception& error) {
  std::string_view cause = error.what();
  cause = cause.substr(0, cause.find("; last read"));
  for (const std::string_view lead : {"] ", " - "}) {
    const size_t found = cause.find(lead);
    if (found != std::string_view::npos) cause.remove_prefix(found + lead.size());
  }
  return printable_line(cause, quoted_cause_bytes);
}

}  // namespace

nlohmann::json parse_json(std::string_view text) {
  check_outline(text);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    throw InputError(fmt::format("not JSON at column {}: {}", error.byte, cause_of(error)));
  } catch (const nlohmann::json::out_of_range& error) {
    throw InputError(cause_of(error));
  }
}

nlohmann::json parse_json_or_null(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const InputError&) {
    return nullptr;
  }
}

const nlohmann::json& member(const nlohmann::json& object, std::string_view key) {
  static const nlohmann::json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_member(const nlohmann::json& object, std::string_view key) {
  const nlohmann::json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

uint64_t count_member(const nlohmann::json& object, std::string_view key) {
  const nlohmann::json& value = member(object, key);
  return value.is_number_unsigned() ? std::min<uint64_t>(value.get<uint64_t>(), UINT32_MAX) : 0;
}

bool same_members(const nlohmann::json& one, const nlohmann::json& other,
                  std::initializer_list<std::string_view> keys) {
  return std::ranges::all_of(
      keys, [&](std::string_view key) { return member(one, key) == member(other, key); });
}

void append_text(nlohmann::json& object, std::string_view key, std::string_view text) {
  nlohmann::json& value = object[key];
  if (!value.is_string()) value = "";
  value.get_ref<std::string&>() += text;
}

void set_bytes(nlohmann::ordered_json& object, const std::string& key, std::string_view bytes) {
  if (is_utf8(bytes)) {
    object[key] = bytes;
  } else {
    object[key] = to_utf8(bytes);
    object[key + "_base64"] = to_base64(bytes);
  }
}

std::string json_line(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace reprise
