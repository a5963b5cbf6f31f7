// A value that is missing is null in JSON, and its key stays.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace reprise {

inline nlohmann::ordered_json or_null(const std::string& text) {
  return text.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(text);
}

template <typename Value>
nlohmann::ordered_json or_null(const std::optional<Value>& value) {
  return value ? nlohmann::ordered_json(*value) : nlohmann::ordered_json();
}

}  // namespace reprise
