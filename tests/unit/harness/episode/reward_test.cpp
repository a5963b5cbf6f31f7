#include "harness/episode/reward.h"

#include <doctest/doctest.h>

namespace reprise {
namespace {

Conclusion from_text(const std::string& text) {
  return conclude(read_reward({.path = reward_paths[1], .text = text}), std::nullopt);
}

Conclusion from_json(const std::string& text, const std::optional<std::string>& chosen = {}) {
  return conclude(read_reward({.path = reward_paths[0], .text = text}), chosen);
}

bool is_error(const Conclusion& conclusion) {
  return conclusion.outcome == Outcome::verifier_error && !conclusion.reward &&
         !conclusion.error.empty();
}

TEST_CASE("a reward is one number, however it was saved") {
  for (const char* text : {"1", "1\r\n", "\xef\xbb\xbf 1.0\n\n", "+1", "1e0"}) {
    CHECK(from_text(text).outcome == Outcome::passed);
  }
  CHECK(from_text(".5").reward == 0.5);
  CHECK(from_text("0.999").outcome == Outcome::failed);
  CHECK(from_text("-1").reward == -1);
}

TEST_CASE("what is not a finite number is an error, and never a zero") {
  for (const char* text : {"", " \n", "nan", "inf", "1e999", "1\n0", "0,5", "true", "+", "+-1"}) {
    CHECK_MESSAGE(is_error(from_text(text)), text);
  }
  for (const char* text : {"", "{}", "1", "[1]", R"({"a": NaN})", R"({"a": 1e999})",
                           R"({"a": "1"})", R"({"a": null})"}) {
    CHECK_MESSAGE(is_error(from_json(text)), text);
  }
  CHECK(is_error(conclude(read_reward({}), std::nullopt)));
}

TEST_CASE("of several rewards, the chosen one or the one named reward counts") {
  const std::string both = R"({"reward": 0, "style": 1})";
  CHECK(from_json(both).outcome == Outcome::failed);
  CHECK(from_json(both, "style").outcome == Outcome::passed);
  CHECK(from_json(R"({"accuracy": 1})").outcome == Outcome::passed);
  CHECK(is_error(from_json(both, "speed")));

  const Conclusion undecided = from_json(R"({"a": 1, "b": 0})");
  CHECK(is_error(undecided));
  CHECK(undecided.rewards.size() == 2);
}

}  // namespace
}  // namespace reprise
