#include "harness/host/api_keys.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"

namespace reprise {
namespace {

constexpr std::array key_variables{openai_key_variable, anthropic_key_variable};

// Local servers are given words such as EMPTY or ollama. Replacing those would spoil commands.
constexpr size_t shortest_secret_bytes = 12;

// Removes `wanted` from the front, as itself or as an escape, whose backslash is doubled in JSON
// within JSON.
bool take_character(std::string_view& text, char wanted) {
  const bool escaped = text.starts_with('\\') && wanted != '\\';
  if (escaped) text.remove_prefix(text.starts_with(R"(\\)") ? 2 : 1);
  if (escaped) {
    const std::string code = "u00" + to_hex({&wanted, 1});
    if (::strcasecmp(std::string(text.substr(0, code.size())).c_str(), code.c_str()) == 0) {
      text.remove_prefix(code.size());
      return true;
    }
  }
  if (!text.starts_with(wanted) || (escaped && wanted != '/')) return false;
  text.remove_prefix(1);
  return true;
}

std::string without_key(std::string_view text, std::string_view key) {
  std::string clean;
  clean.reserve(text.size());
  while (!text.empty()) {
    std::string_view rest = text;
    if (std::ranges::all_of(key, [&rest](char wanted) { return take_character(rest, wanted); })) {
      clean += "[redacted]";
      text = rest;
    } else {
      clean += text.front();
      text.remove_prefix(1);
    }
  }
  return clean;
}

}  // namespace

std::string trimmed_variable(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  return std::string(without_blanks(value != nullptr ? value : ""));
}

std::string without_keys(std::string text) {
  for (const std::string_view variable : key_variables) {
    const std::string key = trimmed_variable(variable);
    if (key.size() >= shortest_secret_bytes) text = without_key(text, key);
  }
  return text;
}

void remove_keys(Environment& environment) {
  for (const std::string_view variable : key_variables) environment.erase(std::string(variable));
}

}  // namespace reprise
