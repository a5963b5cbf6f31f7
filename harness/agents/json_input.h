// JSON that a user, a model or another program wrote.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace reprise {

// Copying and printing a value recurse, so depth is what could overflow the stack.
inline constexpr size_t max_json_depth = 100;

// Throws InputError, with the column and the cause.
nlohmann::json parse_json(std::string_view text);

}  // namespace reprise
