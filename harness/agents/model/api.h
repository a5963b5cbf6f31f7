// The model APIs, and how each is reached.
#pragma once

#include <array>
#include <string_view>

#include "harness/agents/model/chat.h"
#include "harness/host/api_keys.h"

namespace reprise {

// Variables and base URLs mean what they do to the provider's own libraries.
struct ModelApi {
  std::string_view name;
  std::string_view key_variable;
  std::string_view url_variable;
  std::string_view default_url;
  std::string_view key_header;      // up to the key
  std::string_view version_header;  // whole, if there is one
  const Dialect* dialect;           // the one that every server of this API speaks
};

inline constexpr std::array<ModelApi, 2> model_apis{{
    {"openai", openai_key_variable, "OPENAI_BASE_URL", "https://api.openai.com/v1",
     "authorization: Bearer ", "", &chat_completions_dialect},
    {"anthropic", anthropic_key_variable, "ANTHROPIC_BASE_URL", "https://api.anthropic.com",
     "x-api-key: ", "anthropic-version: 2023-06-01", &messages_dialect},
}};

constexpr const ModelApi* find_model_api(std::string_view name) {
  for (const ModelApi& api : model_apis) {
    if (api.name == name) return &api;
  }
  return nullptr;
}

}  // namespace reprise
