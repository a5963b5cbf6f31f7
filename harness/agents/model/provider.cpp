#include "harness/agents/model/provider.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/agents/model/recorded_replies.h"
#include "harness/agents/model/response.h"
#include "harness/host/api_keys.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

// With the waits of exchange.cpp, about two minutes.
constexpr uint64_t default_retries = 8;
constexpr uint64_t default_request_seconds = 1200;

bool is_one_word(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte > ' ' && byte < 0x7f; });
}

// No message quotes the URL, which may hold a password.
void set_url(Provider& provider, std::string url, std::string_view source) {
  while (url.ends_with('/')) url.pop_back();
  if ((!url.starts_with("http://") && !url.starts_with("https://")) || !is_one_word(url)) {
    throw InputError(fmt::format("{}: needs a URL such as http://localhost:8000/v1", source));
  }
  const size_t path = std::min(url.find('/', url.find("//") + 2), url.size());
  provider.origin = url.substr(0, path);
  provider.base_path = url.substr(path);
  if (provider.origin.find('@') != std::string::npos ||
      url.find_first_of("?#") != std::string::npos) {
    throw InputError(fmt::format(
        "{}: a trace holds the URL, so it may have no password or query; put the key in {}", source,
        provider.api->key_variable));
  }
}

// It also has a host for each region, such as eu.api.openai.com.
bool is_openai_itself(const Provider& provider) {
  std::string host = lower_case(provider.origin.substr(provider.origin.find("//") + 2));
  host = host.substr(0, host.find(':'));
  return host == "api.openai.com" || host.ends_with(".api.openai.com");
}

}  // namespace

Provider make_provider(const ModelApi& api, AgentOptions& options, const AgentRequest& request) {
  Provider provider{.api = &api, .caller = request.caller, .recorded = request.recorded_replies};
  const std::optional<std::string> given_url = options.text("base_url");
  provider.retries = options.count("retries", 0, 1000).value_or(default_retries);
  provider.request_timeout = std::chrono::seconds(
      options.count("request_timeout", 1, 86'400).value_or(default_request_seconds));

  if (provider.recorded) {
    set_url(provider, std::string(api.default_url), api.name);
    provider.origin = "the recording of ";
    return provider;
  }
  provider.key = trimmed_variable(api.key_variable);
  if (given_url) {
    set_url(provider, *given_url, "--agent-option base_url");
  } else if (const std::string url = trimmed_variable(api.url_variable); !url.empty()) {
    set_url(provider, url, api.url_variable);
  } else if (!provider.key.empty()) {
    set_url(provider, std::string(api.default_url), api.name);
  } else {
    throw InputError(
        fmt::format("set {}, or name a server of your own with {} or --agent-option base_url=URL",
                    api.key_variable, api.url_variable));
  }
  if (!is_one_word(provider.key)) {
    throw InputError(
        fmt::format("{} holds a space or a character that no key has", api.key_variable));
  }
  return provider;
}

const Dialect& take_dialect(const Provider& provider, AgentOptions& options) {
  if (provider.api->dialect != &chat_completions_dialect) return *provider.api->dialect;
  const std::optional<std::string> name = options.text("api");
  if (name && name != "responses" && name != "chat") {
    throw InputError(fmt::format("--agent-option api: '{}' is not responses or chat", *name));
  }
  bool responses = name == "responses";
  if (!name && provider.recorded) {
    const ModelCall* first = provider.recorded->first();
    responses = first != nullptr && dialect_of(first->api) == &responses_dialect;
  } else if (!name) {
    responses = is_openai_itself(provider);
  }
  return responses ? responses_dialect : chat_completions_dialect;
}

}  // namespace reprise
