#include "tests/unit/support/fake_episode.h"

namespace reprise {
namespace {

TEST_CASE("an episode is a set-up, the agent's steps after a gap each, and the verifier") {
  FakeEpisode episode;
  const Conclusion end = episode.record({exec_action("echo a; sleep 2"), exec_action("exit 3")});
  CHECK(end.outcome == Outcome::passed);
  CHECK(end.end_reason == "finished");
  REQUIRE(episode.trace().step_count() == 4);
  CHECK(episode.step(0).kind == StepKind::setup);
  CHECK(episode.step(1).result.out.kept == "a\n");
  CHECK(episode.step(1).result.duration.seconds() == 2);
  CHECK(episode.step(2).result.started.seconds() == 4);
  CHECK(episode.step(2).result.exit_code == 3);
  CHECK(episode.step(3).kind == StepKind::verifier);
}

TEST_CASE("a failed set-up is not the agent's failure") {
  FakeEpisode episode;
  episode.task.write("setup/setup.sh", "#!/bin/sh\nwarn no luck; exit 4");
  const Conclusion end = episode.record({exec_action("echo never")});
  CHECK(end.outcome == Outcome::harness_error);
  CHECK_FALSE(end.reward.has_value());
  CHECK(has_text(end.error, "set-up failed with status 4: no luck"));
  CHECK(episode.trace().step_count() == 1);
  CHECK(episode.step(0).result.err.kept == "no luck\n");
}

TEST_CASE("the agent waits for the health check, whose failures count after its start period") {
  const std::map<std::string, bool> healthy_by_settings{
      {"retries = 5", true},
      {"retries = 4", false},
      {"retries = 3", false},
      {"retries = 1, start_period_sec = 8", true},
      {"retries = 1, start_period_sec = 6", false}};
  for (const auto& entry : healthy_by_settings) {
    CAPTURE(entry.first);
    FakeEpisode episode("environment.healthcheck = {command = 'after 7', interval_sec = 2, " +
                        entry.first + "}");
    const Conclusion end = episode.record({exec_action("after 7; echo up")});
    if (entry.second) {
      CHECK(episode.step(1).result.out.kept == "up\n");
    } else {
      CHECK(end.outcome == Outcome::harness_error);
      CHECK(has_text(end.error, "health check"));
      CHECK(episode.trace().step_count() == 1);
    }
  }
}

TEST_CASE("a health check that hangs is cut off, and counts as a failure") {
  FakeEpisode episode(
      "environment.healthcheck = {command = 'echo try; sleep 9', timeout_sec = 2, retries = 2}");
  CHECK(has_text(episode.record({}).error, "health check timed out"));
  CHECK(episode.step(0).result.out.kept == "try\ntry\n");
}

TEST_CASE("an agent that runs out of time is still verified") {
  FakeEpisode episode("agent.timeout_sec = 100");
  const Conclusion end =
      episode.record({exec_action("sleep 60"), exec_action("sleep 60"), exec_action("echo never")});
  CHECK(end.end_reason == "agent_timeout");
  CHECK(end.outcome == Outcome::passed);
  CHECK(episode.step(1).result.ending == Ending::exited);
  CHECK(episode.step(2).result.ending == Ending::timed_out);
  CHECK(episode.step(3).kind == StepKind::verifier);
  CHECK(episode.finding("slow_core").empty());
}

TEST_CASE("an agent that runs out of steps is still verified") {
  FakeEpisode episode;
  episode.header.spec.max_steps = 1;
  const Conclusion end = episode.record({exec_action("echo a"), exec_action("echo never")});
  CHECK(end.end_reason == "max_steps");
  CHECK(end.outcome == Outcome::passed);
  CHECK(episode.step(2).kind == StepKind::verifier);
}

TEST_CASE("the multiplier stretches the timeouts of the agent, its commands and the verifier") {
  for (const double multiplier : {1, 2}) {
    CAPTURE(multiplier);
    FakeEpisode episode("agent.timeout_sec = 9\nverifier.timeout_sec = 4",
                        std::string("sleep 6;") + FakeEpisode::pass);
    episode.header.spec.timeout_multiplier = multiplier;
    const Conclusion end = episode.record(
        {{.command = "sleep 6", .timeout = GuestNs::from_seconds(4)}, exec_action("sleep 6")});
    const Ending expected = multiplier == 1 ? Ending::timed_out : Ending::exited;
    for (const uint32_t index : {1, 2, 3}) CHECK(episode.step(index).result.ending == expected);
    CHECK(end.outcome == (multiplier == 1 ? Outcome::verifier_error : Outcome::passed));
  }
}

TEST_CASE("a timeout that was spent computing points to the multiplier") {
  FakeEpisode agent("agent.timeout_sec = 2");
  agent.record({exec_action("spin 9")});
  CHECK(has_text(agent.finding("slow_core"), "--timeout-multiplier"));

  FakeEpisode verifier("verifier.timeout_sec = 2", "spin 9");
  verifier.record({});
  CHECK(has_text(verifier.finding("slow_core"), "--timeout-multiplier"));
}

TEST_CASE("the verifier's reward counts unless it timed out, and its exit status never does") {
  const std::map<std::string, Outcome> outcome_by_verifier{
      {"write /logs/verifier/reward.txt 1; exit 1", Outcome::passed},
      {"write /logs/verifier/reward.txt 0.5", Outcome::failed},
      {"write /logs/verifier/reward.txt 1; write /logs/verifier/reward.json {\"reward\": 0}",
       Outcome::failed},
      {"write /logs/verifier/reward.txt nan", Outcome::verifier_error},
      {"write /logs/verifier/reward.txt 1; sleep 9", Outcome::verifier_error},
      {"exit 0", Outcome::verifier_error}};
  for (const auto& entry : outcome_by_verifier) {
    CAPTURE(entry.first);
    const Conclusion end = FakeEpisode("verifier.timeout_sec = 2", entry.first).record({});
    CHECK(end.outcome == entry.second);
    CHECK(end.reward.has_value() == (entry.second != Outcome::verifier_error));
  }
}

TEST_CASE("a task that names the agent's user refuses an action as any other") {
  FakeEpisode episode("agent.user = 'nobody'");
  episode.record({{.command = "echo a", .user = "root"}, {.command = "echo b", .user = "nobody"}});
  CHECK(episode.step(1).result.exit_code == 126);
  CHECK(has_text(episode.step(1).result.err.kept, "run as nobody"));
  CHECK(episode.step(2).result.out.kept == "b\n");
}

TEST_CASE("a kernel panic is the harness's error, and its step is kept") {
  FakeEpisode episode;
  const Conclusion end = episode.record({exec_action("panic"), exec_action("echo never")});
  CHECK(end.outcome == Outcome::harness_error);
  CHECK(end.end_reason == "guest_panic");
  CHECK(episode.trace().step_count() == 2);
  CHECK(episode.step(1).result.ending == Ending::panicked);
}

TEST_CASE("a sandbox that dies is the harness's error, and its step is kept as far as it came") {
  FakeEpisode episode;
  const Conclusion end =
      episode.record({exec_action("echo a"), exec_action("echo so far; sleep 1; die")});
  CHECK(end.outcome == Outcome::harness_error);
  CHECK(end.error == "in step 2, exec echo so far; sleep 1; die: the fake sandbox died");
  CHECK(episode.trace().finished_step_count() == 2);
  CHECK(episode.step(2).result.ending == Ending::unfinished);
  CHECK(episode.step(2).result.out.kept == "so far\n");
}

TEST_CASE("a task that asks for several CPUs gets a notice where it has only one") {
  for (const std::string backend : {"tcg", "kvm", "container"}) {
    FakeEpisode episode("environment.cpus = 4");
    episode.header.spec.backend = fake_backend_like(backend);
    episode.record({});
    CHECK(has_text(episode.finding("one_cpu"), "gets 1 CPU, not 4") == (backend != "kvm"));
  }
}

TEST_CASE("syscall records that the tracer lost are counted in their step, with a finding") {
  FakeEpisode episode;
  episode.header.spec.backend = fake_backend_like("kvm");
  episode.record({exec_action("lose 5; sleep 1; lose 2"), exec_action("echo whole")});
  CHECK(episode.step(1).syscalls_dropped == 7);
  CHECK(episode.step(2).syscalls_dropped == 0);
  CHECK(has_text(episode.finding("syscalls_dropped"), "step 1 are not whole: 7 records were lost"));
}

}  // namespace
}  // namespace reprise
