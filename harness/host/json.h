// JSON that a user, a model or another program wrote, and JSON of bytes that need not be text.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace reprise {

// Copying and printing a value recurse, so depth is what could overflow the stack.
inline constexpr size_t max_json_depth = 100;

// Throws InputError, with the column and the cause.
nlohmann::json parse_json(std::string_view text);

// Null for what parse_json refuses.
nlohmann::json parse_json_or_null(std::string_view text);

// These give null, or the empty string, whatever is missing or has another type.
const nlohmann::json& member(const nlohmann::json& object, std::string_view key);
std::string text_member(const nlohmann::json& object, std::string_view key);

// 0 for what is not a whole number. Counts are held to 32 bits, so that no sum of them wraps.
uint64_t count_member(const nlohmann::json& object, std::string_view key);

bool same_members(const nlohmann::json& one, const nlohmann::json& other,
                  std::initializer_list<std::string_view> keys);

// Adds to the end of a member of an object. One that is no string counts as empty.
void append_text(nlohmann::json& object, std::string_view key, std::string_view text);

// Sets `key`, with replacement characters for what is not UTF-8, and then also `key`_base64.
void set_bytes(nlohmann::ordered_json& object, const std::string& key, std::string_view bytes);

// On one line, with replacement characters for what is not UTF-8.
std::string json_line(const nlohmann::json& value);

}  // namespace reprise
