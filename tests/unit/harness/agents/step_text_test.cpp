#include "harness/agents/step_text.h"

#include <doctest/doctest.h>

namespace reprise {
namespace {

TEST_CASE("what was cut from a long output is counted against its true size") {
  const Step step{.result = {.ending = Ending::timed_out, .out = {"abcdwxyz", 1000}}};
  CHECK(step_text(step, {4}) == "ab\n[996 bytes left out]\nyz\n[timed out]");
  CHECK(step_text(step, {100}) == "abcd\n[992 bytes left out]\nwxyz\n[timed out]");
}

TEST_CASE("a cut through a character still gives UTF-8") {
  const Step step{.action = {.tool = Tool::read_file}, .result = {.out = {"aé..éz", 8}}};
  CHECK(step_text(step, {4}) == "a\ufffd\n[4 bytes left out]\n\ufffdz");
  CHECK(step_text(step, {8}) == "aé..éz");
}

TEST_CASE("a model is never shown nothing") {
  CHECK(step_text({.action = {.tool = Tool::read_file}}, {4}) == "[empty]");
  CHECK(step_text({.result = {.ending = Ending::signalled, .exit_code = 137}}, {4}) ==
        "[killed by signal 9]");
}

TEST_CASE("a job that goes on is no failure, and a bundle is not shown") {
  const Step poll{.action = {.tool = Tool::poll_job},
                  .result = {.ending = Ending::running, .out = {"a", 1}}};
  CHECK(step_text(poll, {4}) == "a\n[still running]");
  CHECK_FALSE(step_failed(poll));
  CHECK(step_text({.action = {.tool = Tool::copy_out}, .result = {.out = {"a", 1}}}, {4}) ==
        "[copied]");
}

}  // namespace
}  // namespace reprise
