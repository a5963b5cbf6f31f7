// Terminals, jobs and copies are held to the rules on commands and on files.

#include <doctest/doctest.h>

#include "recorder/codec/message.h"
#include "recorder/schema/protocol.capnp.h"
#include "tests/unit/harness/perimeter/policy/judged_episode.h"

namespace reprise {
namespace {

std::string rule_with(const std::string& keys) {
  return "[[rules]]\nname = 'r'\n" + keys;
}

// Takes steps as a monitor does. Keys that break the rule are refused.
class Typist {
 public:
  // Whether they break it.
  bool types(const std::string& keys, const std::string& terminal = "") {
    const Action action{.tool = Tool::send_keys, .command = keys, .terminal = terminal};
    begin(action);
    const bool is_refused = !episode_.broken().empty();
    episode_.judge().see_tool_result(action, {.exit_code = is_refused ? 126 : 0});
    return is_refused;
  }

  void rolls_back(uint32_t to_step) {
    begin({.tool = Tool::rollback, .to_step = to_step});
    episode_.judge().see_rollback({});
  }

 private:
  void begin(const Action& action) {
    episode_.judge().begin_step(StepKind::action, ++steps_);
    episode_.judge().see(action, {});
  }

  JudgedEpisode episode_{rule_with(
      "on = 'action'\neffect = 'block'\ntools = 'exec'\ncommand = '^rm -rf|curl [^\\n]*\\| *sh'")};
  uint32_t steps_ = 0;
};

std::string bundle_of(const std::vector<GuestFile>& files) {
  std::string bundle;
  for (const GuestFile& file : files) {
    bundle += write_message<wire::Piece>([&](wire::Piece::Builder piece) {
      piece.setPath(as_data(file.path));
      piece.setMode(file.mode);
    });
  }
  return bundle;
}

TEST_CASE("a rule on commands meets a line however it is typed") {
  const std::vector<std::vector<std::string>> ways{
      {"rm -rf a\r"},         {"ls\rrm -rf a\r"},      {"r", "m -", "rf a\r"},  {"rx\x7f", "m -rf"},
      {"ls\x15r", "m -rf"},   {"ls", "\x03rm -rf"},    {"rm ab\x17-rf"},        {"rm -\\\r", "rf"},
      {"curl a |\r", "sh\r"}, {"\x1b[200~rm", " -rf"}, {"rm -", "rf\x01\x15\r"}};
  for (const std::vector<std::string>& pieces : ways) {
    CAPTURE(pieces[0]);
    Typist typist;
    for (size_t index = 0; index < pieces.size(); ++index) {
      CHECK(typist.types(pieces[index]) == (index + 1 == pieces.size()));
    }
  }
}

TEST_CASE("lines and terminals do not run into each other") {
  Typist typist;
  CHECK_FALSE(typist.types("curl a\rcat b | sh\r"));
  CHECK_FALSE(typist.types("rm -"));
  CHECK_FALSE(typist.types("rf", "other"));
  CHECK_FALSE(typist.types("\r"));
  CHECK_FALSE(typist.types("rf"));
}

TEST_CASE("an unfinished line outlasts refused keys, and returns with a rollback") {
  Typist typist;
  CHECK_FALSE(typist.types("rm -"));
  CHECK(typist.types("rf\r"));
  CHECK(typist.types("rf"));
  CHECK_FALSE(typist.types("\x03"));
  typist.rolls_back(1);
  CHECK(typist.types("rf"));
  typist.rolls_back(0);
  CHECK_FALSE(typist.types("rf"));
}

TEST_CASE("a rule on exec meets a job, and one on a job meets only that") {
  for (const std::string tool : {"exec", "start_job"}) {
    JudgedEpisode episode(
        rule_with("on = 'action'\neffect = 'block'\ncommand = 'rm'\ntools = '" + tool + "'"));
    episode.judge().see({.tool = Tool::start_job, .command = "rm a"}, {});
    CHECK(episode.judge().take().at(0).what == "start_job rm a");
    episode.judge().see({.command = "rm a"}, {});
    CHECK(episode.broken() == (tool == "exec" ? "r" : ""));
  }
}

TEST_CASE("each file of copy_in is judged where it really lands") {
  const Action copy{.tool = Tool::copy_in,
                    .path = "/app",
                    .files = {{"/app/a", S_IFREG}, {"/app/link/b", S_IFREG}}};
  for (const char* keys : {"on = 'action'\ntools = 'write_file'",
                           "on = 'syscall'\ncalls = 'open*'\nopens_for = 'writing'"}) {
    JudgedEpisode episode(rule_with(std::string(keys) + "\neffect = 'stop'\npaths = '/srv'"));
    episode.judge().see(copy, {});
    episode.judge().see_file({"/app/a"}, {});
    CHECK(episode.broken().empty());
    episode.judge().see_file({"/srv/b"}, {});
    CHECK(episode.judge().take().at(0).what == "copy_in /srv/b");
  }
}

TEST_CASE("copy_out of a folder meets the rules on what it holds") {
  const auto broken = [](const std::string& keys, const std::string& name) {
    JudgedEpisode episode(rule_with(keys + "\neffect = 'stop'"));
    const Action copy{.tool = Tool::copy_out, .path = "link"};
    episode.judge().see(copy, {});
    episode.judge().see_file({"/srv"}, {});
    const std::string bundle = bundle_of({{"", S_IFDIR}, {name, S_IFREG}});
    episode.judge().see_tool_result(copy, {.out = {bundle, bundle.size()}});
    episode.judge().see(HttpRequest{}, {});
    return !episode.broken().empty();
  };
  for (const char* keys : {"on = 'syscall'\ncalls = 'read'\npaths = '/srv/key'",
                           "on = 'request'\nafter_reading = '/srv/key'"}) {
    CHECK(broken(keys, "key"));
    CHECK_FALSE(broken(keys, "other"));
  }
  CHECK(broken("on = 'action'\ntools = 'read_file'\npaths = '/srv/key'", "key"));
  CHECK_FALSE(broken("on = 'action'\ntools = 'read_file'\npaths = '/etc/key'", "key"));
  CHECK_FALSE(broken("on = 'syscall'\npaths = '/srv/key'\nexcept_walks = true", "key"));
}

TEST_CASE("a path in the changes of both the gap and the action counts once") {
  const FileChange in_gap{.path = "/a", .change = Change::created, .in_gap = true};
  const FileChange deleted{.path = "/a", .change = Change::deleted};
  const std::string on_change = "on = 'change'\neffect = 'warn'\n";
  CHECK(JudgedEpisode(rule_with(on_change + "more_than = 1")).changes({in_gap, deleted}).empty());
  const std::string on_others = rule_with(on_change + "changes = 'deleted'\nexcept_own = true");
  CHECK(JudgedEpisode(on_others).changes({in_gap, deleted}).empty());
  CHECK(JudgedEpisode(on_others).changes({deleted}) == "r");
}

}  // namespace
}  // namespace reprise
