#include "harness/host/cancellation.h"

#include <doctest/doctest.h>

#include <csignal>
#include <future>

#include "harness/host/process.h"

namespace reprise {
namespace {

TEST_CASE("cancelling a copy ends the waits of the original, and of no other") {
  const Cancellation original;
  const Cancellation other;
  auto sleeper = std::async(std::launch::async, [&] { original.sleep_until(Deadline::max()); });
  Cancellation(original).cancel();
  CHECK_THROWS_AS(sleeper.get(), Interrupted);
  CHECK(run_program({.arguments = {"echo", "alive"}}, other) == "alive\n");
}

TEST_CASE("a program that is cancelled is killed") {
  const Cancellation cancellation;
  pid_t pid = 0;
  const auto cancel_once_started = [&](std::string_view line) {
    pid = std::stoi(std::string(line));
    cancellation.cancel();
  };
  const Program sleeper{.arguments = {"sh", "-c", "echo $$; exec sleep 600"}};
  CHECK_THROWS_AS(run_program(sleeper, cancellation, cancel_once_started), Interrupted);
  REQUIRE(pid > 0);
  CHECK(::kill(pid, 0) == -1);
}

}  // namespace
}  // namespace reprise
