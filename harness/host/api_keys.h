// API keys, which come from the environment and go nowhere but into a request's header.
#pragma once

#include <string>
#include <string_view>

#include "recorder/model/action.h"

namespace reprise {

inline constexpr std::string_view openai_key_variable = "OPENAI_API_KEY";
inline constexpr std::string_view anthropic_key_variable = "ANTHROPIC_API_KEY";

// Without the space around it, and empty if it is not set.
std::string trimmed_variable(std::string_view name);

// Replaces the key of every model API, also where JSON's escapes disguise it.
std::string without_keys(std::string text);

// For a program that has no business with a model.
void remove_keys(Environment& environment);

}  // namespace reprise
