// An episode that its holder drives, without an agent.

#include <doctest/doctest.h>

#include "replay/rerun/repeat.h"
#include "tests/unit/support/fake_episode.h"

namespace reprise {
namespace {

TEST_CASE("a wait lets exactly its time pass, with no gap before it") {
  FakeEpisode fake;
  Episode episode = fake.open();
  const Step first = episode.act(exec_action("sleep 2"));
  const Step wait = episode.act({.tool = Tool::wait, .wait = GuestNs::from_seconds(5)});
  CHECK(wait.result.started == first.result.started + first.result.duration);
  CHECK(wait.result.duration.seconds() == 5);
  CHECK(episode.finish("finished").outcome == Outcome::passed);
  fake.read_back();
}

TEST_CASE("a cancelled step ends, the episode goes on, and a rerun cancels it again") {
  FakeEpisode fake;
  SUBCASE("with a gap") {}
  SUBCASE("without") {
    fake.header.spec.gap = {};
  }
  Episode episode = fake.open();
  const Cancellation cancelled;
  cancelled.cancel();
  episode.act(exec_action("write /note never"), {.cancellation = cancelled});
  episode.act(exec_action("echo begun; sleep 60"), {.cutoff = Cutoff{GuestNs::from_seconds(2)}});
  CHECK(episode.act(exec_action("cat /note")).result.exit_code == 1);
  CHECK(episode.finish("finished").outcome == Outcome::passed);
  fake.read_back();
  CHECK(fake.step(1).result.ending == Ending::interrupted);
  CHECK(fake.step(2).result.ending == Ending::interrupted);
  CHECK(fake.step(2).result.out.kept == "begun\n");

  FakeEpisode again;
  again.header = fake.header;
  Episode rerun = again.open();
  CHECK(repeat_actions(rerun, fake.trace()).outcome == Outcome::passed);
  again.read_back();
  for (const uint32_t index : {1, 2, 3}) CHECK(again.step(index).result == fake.step(index).result);
}

TEST_CASE("cancelling one episode leaves another of the same process alone") {
  FakeEpisode one;
  FakeEpisode other;
  Episode cancelled = one.open();
  Episode going_on = other.open();
  cancelled.act(exec_action("echo a"));
  cancelled.cancel();
  const Conclusion end = drive(cancelled, [&] { return cancelled.act({}).notice; });
  CHECK(end.outcome == Outcome::interrupted);
  CHECK(going_on.act(exec_action("echo b")).result.out.kept == "b\n");
  CHECK(going_on.finish("finished").outcome == Outcome::passed);
}

TEST_CASE("an episode that is dropped is sealed as interrupted") {
  FakeEpisode fake;
  fake.open().act(exec_action("echo a"));
  fake.read_back();
  CHECK(fake.trace().conclusion().outcome == Outcome::interrupted);
  CHECK(fake.trace().step_count() == 2);
}

TEST_CASE("what follows the verifier can read its files, and is not in the trace") {
  FakeEpisode fake;
  Episode episode = fake.open();
  CHECK(episode.verify().outcome == Outcome::passed);
  CHECK(episode.end_reason() == "verified");
  CHECK(episode.act(exec_action("cat /logs/verifier/reward.txt")).result.out.kept == "1");
  episode.act(exec_action("write /logs/verifier/reward.txt 0"));
  CHECK(episode.finish("finished").outcome == Outcome::passed);
  CHECK_THROWS_AS(episode.act(exec_action("echo late")), InputError);
  fake.read_back();
  CHECK(fake.trace().step_count() == 2);
}

TEST_CASE("nothing that follows the verdict can take it away") {
  FakeEpisode fake("", "write /logs/verifier/reward.txt 0");
  Episode episode = fake.open();
  REQUIRE(episode.verify().outcome == Outcome::failed);
  CHECK(episode.act({.tool = Tool::rollback}).result.exit_code == 126);
  const Conclusion end = drive(episode, [&] { return episode.act(exec_action("panic")).notice; });
  CHECK(end.outcome == Outcome::failed);
  CHECK(end.end_reason == "guest_panic");
  fake.read_back();
}

TEST_CASE("a rule that would undo a step after the verdict has no trace to go back in") {
  FakeEpisode fake;
  fake.header.spec.policies = {
      "[[rules]]\nname = 'undo'\non = 'syscall'\npaths = ['/a']\neffect = 'rollback'"};
  fake.header.task = fake.task.load().task;
  fake.header.task.verifier.reset();
  fake.header.image_links.reset();  // the fake daemon reports no real paths
  const Action write{.tool = Tool::write_file, .path = "/a"};
  Episode episode = Episode::open(fake.store(), fake.header, {}, {fake.path("episode.trace")}, {});
  CHECK(episode.act(write).kind == StepKind::rollback);
  REQUIRE(episode.verify().outcome == Outcome::unscored);
  CHECK(episode.act(write).result.exit_code == 126);
}

TEST_CASE("only the agent's steps spend its budget, in a rerun too") {
  FakeEpisode fake;
  fake.header.spec.max_steps = 1;
  Episode episode = fake.open();
  episode.act(exec_action("echo a"), {.actor = Actor::person});
  CHECK_FALSE(episode.end_reason().has_value());
  episode.act(exec_action("echo b"));
  CHECK(episode.end_reason() == "max_steps");
  episode.act(exec_action("echo c"), {.actor = Actor::person});
  episode.finish("max_steps");
  fake.read_back();

  FakeEpisode again;
  again.header = fake.header;
  Episode rerun = again.open();
  CHECK(repeat_actions(rerun, fake.trace()).end_reason == "max_steps");
  again.read_back();
  CHECK(again.step(3).result.out.kept == "c\n");
}

TEST_CASE("a machine of the first release refuses jobs and terminals") {
  FakeEpisode fake;
  fake.header.image_links.reset();
  fake.record({{.tool = Tool::send_keys, .command = "ls\n"}});
  CHECK(fake.step(1).result.exit_code == 126);
  CHECK(has_text(fake.step(1).result.err.kept, "reprise rerun"));
}

}  // namespace
}  // namespace reprise
