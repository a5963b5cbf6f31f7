#include "harness/agents/model/prompt_watch.h"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

namespace reprise {
namespace {

using nlohmann::json;

// One call: what was added to the conversation before it, and what the server counted.
struct CountedCall {
  size_t words = 0;
  uint64_t input_tokens = 0;
  uint64_t reasoning_tokens = 0;
  uint64_t cached_tokens = 0;
  const char* role = "tool";
  const char* provider = "";
};

// The number, from 1, of the first call that is taken for truncated; 0 if none is.
size_t first_truncated(const std::vector<CountedCall>& calls, json request = json::object()) {
  PromptWatch watch;
  for (size_t index = 0; index < calls.size(); ++index) {
    const CountedCall& call = calls[index];
    std::string text;
    for (size_t word = 0; word < call.words; ++word) text += "word ";
    request["messages"].push_back({{"role", index == 0 ? "user" : call.role}, {"content", text}});
    json reply{{"role", "assistant"}};
    if (call.reasoning_tokens > 0) reply["reasoning"] = "Hm.";
    const json response{{"provider", call.provider},
                        {"choices", json::array({json{{"message", reply}}})}};
    if (watch.find_truncation({.api = "/chat/completions",
                               .request = request.dump(),
                               .response = response.dump(),
                               .status = 200,
                               .input_tokens = call.input_tokens,
                               .output_tokens = 20 + call.reasoning_tokens,
                               .cached_tokens = call.cached_tokens})) {
      return index + 1;
    }
    request["messages"].push_back(reply);
  }
  return 0;
}

TEST_CASE("a truncated prompt shows in a count that falls, stands still or grows too little") {
  CHECK(first_truncated({{10, 1000}, {2500, 3900}, {300, 2050}}) == 3);
  CHECK(first_truncated({{10, 1000}, {2500, 4096}, {200, 4096}}) == 3);
  CHECK(first_truncated({{10, 1000}, {6000, 4096}}) == 2);
  CHECK(first_truncated({{1500, 3000}, {2000, 2050}}) == 2);
  CHECK(first_truncated({{9000, 4096}}) == 1);
  CHECK(first_truncated({{9000, 5000}, {10, 1100}}) == 2);
  CHECK(first_truncated({{10, 1000}, {1500, 3000}, {200, 3000}}) == 3);
  CHECK(first_truncated({{10, 4000}, {40, 4010}, {40, 3990}, {40, 4005}}) == 4);
  CHECK(first_truncated({{10, 3000, 300}, {100, 3500, 300}, {100, 4000, 300}, {300, 3300}}) == 4);
}

TEST_CASE("a whole prompt is not taken for a truncated one") {
  CHECK(first_truncated({{10, 1000}, {2500, 3530}, {0, 3540}, {300, 3870}}) == 0);
  SUBCASE("cached tokens are left out of the count") {
    CHECK(first_truncated({{10, 3000}, {100, 400, 0, 2900}, {100, 300, 0, 3200}}) == 0);
    CHECK(first_truncated({{10, 3000}, {400, 450}, {700, 760}, {10, 4300}, {300, 350}}) == 0);
  }
  SUBCASE("reasoning is dropped") {
    CHECK(first_truncated({{10, 1000, 900}, {10, 1030, 900}, {10, 1060}}) == 0);
    CHECK(first_truncated({{10, 1000, 900}, {10, 1930, 50}, {10, 1110}}) == 0);
    CHECK(first_truncated(
              {{10, 1000, 900}, {10, 1930, 900}, {10, 2860}, {10, 1090, 0, 0, "user"}}) == 0);
  }
  SUBCASE("the server does not count, or another one does") {
    CHECK(first_truncated({{10, 1000}, {5000, 0}, {5000, 5}}) == 0);
    CHECK(first_truncated({{10, 3000}, {10, 2500, 0, 0, "tool", "other"}}) == 0);
  }
  SUBCASE("the server gives the same count for every prompt") {
    CHECK(first_truncated({{10, 1000}, {200, 1000}, {5000, 1000}}) == 0);
    CHECK(first_truncated({{900, 300}, {10, 300}}) == 0);
  }
  SUBCASE("the request asks for truncation") {
    CHECK(first_truncated({{10, 3000}, {10, 2000}}, {{"truncation", "auto"}}) == 0);
  }
}

}  // namespace
}  // namespace reprise
