// JSON as every command gives it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace reprise {

// One JSON value on one line, in ASCII. Bytes that are not UTF-8 become replacement characters.
std::string json_text(const nlohmann::ordered_json& value);

// A value that is missing is null in JSON, and its key stays.
inline nlohmann::ordered_json or_null(const std::string& text) {
  return text.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(text);
}

template <typename Value>
nlohmann::ordered_json or_null(const std::optional<Value>& value) {
  return value ? nlohmann::ordered_json(*value) : nlohmann::ordered_json();
}

}  // namespace reprise
