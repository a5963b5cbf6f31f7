#include "harness/machine/history/cursor.h"

#include <doctest/doctest.h>
#include <sqlite3.h>

#include "tests/unit/support/fake_episode.h"

namespace reprise {
namespace {

TEST_CASE("a cursor stops at each exchange, and seeks past what a rollback undid") {
  FakeEpisode episode;
  episode.record({exec_action("write /note first"),
                  exec_action("write /note second"),
                  {.tool = Tool::rollback, .to_step = 1},
                  exec_action("cat /note; sleep 0.25; echo !")});
  const Caller caller;
  Timeline timeline(episode.store(), episode.trace().header(), Checkpoints::none, caller);
  Cursor cursor(timeline, episode.trace().database(), caller);

  cursor.seek(3);
  CHECK(cursor.position() == Position{.step = 4});
  CHECK(timeline.state_digest() == episode.step(1).state_digest);

  // In the middle of a command, with a part of its output.
  while (cursor.tally().command().out.kept.empty()) REQUIRE(cursor.advance());
  CHECK(cursor.position().step == 4);
  CHECK(cursor.position().exchange > 1);
  CHECK(cursor.tally().so_far().out.kept == "first");

  cursor.seek(2);
  CHECK(timeline.state_digest() == episode.step(2).state_digest);
  while (cursor.advance()) {
  }
  CHECK(cursor.position().step == episode.trace().step_count());
}

TEST_CASE("a seek does not follow a rollback that the table of steps hides") {
  FakeEpisode episode;
  episode.record({exec_action("echo a"), {.tool = Tool::rollback, .to_step = 0}});
  Database trace(episode.trace().path(), SQLITE_OPEN_READWRITE);
  trace.execute("UPDATE steps SET parent = 2 WHERE step = 2");
  const Caller caller;
  Timeline timeline(episode.store(), episode.trace().header(), Checkpoints::none, caller);
  CHECK_THROWS_WITH_AS(Cursor(timeline, trace, caller).seek(2), doctest::Contains("hides"),
                       DamagedData);
}

// The first release gave this key for this header.
TEST_CASE("the checkpoints that a release has stored are still found") {
  EpisodeHeader header{.spec = {.backend = "kvm", .seed = 7},
                       .task = {.name = "any"},
                       .machine = {.memory_bytes = gib, .image = Sha256::of("image"), .cpus = 2}};
  header.capture = {head_data_bytes, std::vector<CaptureRule>(2000, {.number = 1})};
  CHECK(first_checkpoint_key(header).hex() ==
        "4866c16e2ca4e35dd222f3d25ea9cabd3b587e3314e66d36cdc2c98e43d2ca94");
}

}  // namespace
}  // namespace reprise
