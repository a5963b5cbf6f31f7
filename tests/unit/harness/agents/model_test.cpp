#include <doctest/doctest.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "harness/agents/agent.h"
#include "harness/agents/model/chat.h"
#include "harness/agents/model/provider.h"
#include "harness/host/api_keys.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

using nlohmann::json;

TEST_CASE("a key is replaced however JSON spells it") {
  ::setenv("OPENAI_API_KEY", " sk-a/b+c0123456789\r\n", 1);
  for (const char* spelling : {"sk-a/b+c0123456789", R"(sk-a\/b\u002Bc0123456789)",
                               R"(\u0073k-a\\/b\\u002bc0123456789)"}) {
    CHECK(without_keys(std::string(R"(\"ssk)") + spelling + R"(\")") == R"(\"ssk[redacted]\")");
  }
  CHECK(without_keys(R"(sk-a/b+c012345678\)") == R"(sk-a/b+c012345678\)");
  ::setenv("OPENAI_API_KEY", "ollama", 1);
  CHECK(without_keys("ollama run") == "ollama run");
  ::unsetenv("OPENAI_API_KEY");
}

TEST_CASE("a model needs a key or a server") {
  ::unsetenv("ANTHROPIC_API_KEY");
  ::unsetenv("ANTHROPIC_BASE_URL");
  CHECK_THROWS_AS(make_agent({.specification = "anthropic:m"}), InputError);
}

TEST_CASE(
    "OpenAI itself is spoken to in the Responses API, and other servers in Chat Completions") {
  const auto dialect = [](std::map<std::string, std::string> given) {
    AgentOptions options(std::move(given));
    return take_dialect(make_provider(*find_model_api("openai"), options, {}), options).path;
  };
  ::unsetenv("OPENAI_BASE_URL");
  ::setenv("OPENAI_API_KEY", "none", 1);
  CHECK(dialect({}) == "/responses");
  CHECK(dialect({{"api", "chat"}}) == "/chat/completions");
  CHECK(dialect({{"base_url", "https://EU.api.openai.com:443/v1/"}}) == "/responses");
  CHECK(dialect({{"base_url", "https://api.openai.com.example/v1"}}) == "/chat/completions");
  CHECK(dialect({{"base_url", "http://localhost/v1"}, {"api", "responses"}}) == "/responses");
  ::unsetenv("OPENAI_API_KEY");
}

TEST_CASE("a bad option is named") {
  const auto cause_of = [](const std::string& name, const std::string& value) -> std::string {
    std::map<std::string, std::string> options{{"base_url", "http://localhost/v1"}};
    options[name] = value;
    try {
      make_agent({.specification = "openai:m", .options = options});
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  for (const auto& [name, value, cause] : std::vector<std::array<std::string, 3>>{
           {"temprature", "1",
            "temprature: this agent takes only shown_bytes, rollback, system, reply_tokens"},
           {"temperature", "nan", "'nan' is not a number from 0 to 2"},
           {"retries", "-1", "not a whole number"},
           {"extra", "[]", "needs a JSON object"},
           {"extra", R"({"stream": true})", "may not set stream"},
           {"base_url", "127.0.0.1:1", "needs a URL such as"},
           {"api", "assistants", "'assistants' is not responses or chat"}}) {
    const std::string given = cause_of(name, value);
    CHECK_MESSAGE(given.find(cause) != std::string::npos, given);
  }
}

TEST_CASE("a local server's loose tool calls are mended for the history") {
  const auto chat = chat_completions_dialect.start_chat({.model = "m"});
  const ChatReply reply = chat->add_reply(R"({"choices": [{"message": {"tool_calls": [
      {"function": {"name": "exec", "arguments": {"command": "ls"}}, "signature": "s"}]}}]})"_json);
  REQUIRE(reply.calls.size() == 1);
  CHECK(reply.calls[0].id == "call_1");
  CHECK(chat->request()["messages"] == R"([{"role": "assistant", "content": null, "tool_calls": [
      {"id": "call_1", "type": "function", "signature": "s",
       "function": {"name": "exec", "arguments": "{\"command\":\"ls\"}"}}]}])"_json);
}

}  // namespace
}  // namespace reprise
