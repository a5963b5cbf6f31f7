#include "harness/perimeter/policy/policy.h"

#include <algorithm>

#include "harness/machine/backends.h"
#include "harness/perimeter/policy/judge.h"
#include "recorder/system/errors.h"
#include "tests/unit/support/property.h"

namespace reprise {
namespace {

Policy with_rule(const std::string& keys) {
  Policy policy;
  policy.add_layer("[[rules]]\nname = 'a'\n" + keys, "p.toml", true);
  return policy;
}

std::string complaint(const std::string& keys) try {
  with_rule(keys);
  return "";
} catch (const InputError& error) {
  return error.what();
}

TEST_CASE("a path pattern covers what is under it, and no name that only starts alike") {
  CHECK(PathPattern("/data/").matches("/data"));
  CHECK(PathPattern("/data").matches("/data/a/b"));
  CHECK_FALSE(PathPattern("/data").matches("/database"));
  CHECK(PathPattern("/").matches("/a"));
  CHECK_FALSE(PathPattern("/").matches("pipe:[7]"));
  CHECK(PathPattern("/a/*.db").matches("/a/\xff\n.db/x"));
  CHECK_FALSE(PathPattern("/a/*.db").matches("/a/b/c.db"));
  CHECK_FALSE(PathPattern("/a/*.db").matches("/a/bxdb"));
  CHECK(PathPattern("/**/.ssh").matches("/.ssh"));
  CHECK(PathPattern("/**/é?").matches("/home/ada/éa/id"));
  CHECK(PathPattern("/a/b/*").lies_under("/a"));
  CHECK_FALSE(PathPattern("/ab/c").lies_under("/a"));
  CHECK(PathPattern("/home/*/.ssh").lies_under("/home/ada"));
  CHECK_FALSE(PathPattern("/home/*/.ssh").lies_under("/home/ada/notes"));
  CHECK(PathPattern("/**/.ssh/id*").lies_under("/root/.ssh"));
  CHECK_FALSE(PathPattern("/**/.ssh/id*").lies_under("/root/notes"));
}

TEST_CASE("a policy is read in any letter case, with CRLF and a byte order mark") {
  Policy policy;
  policy.add_layer(
      "\xef\xbb\xbf[[rules]]\r\nname = 'a'\r\non = 'Change'\r\neffect = 'STOP'\r\npaths = '/a'\r\n",
      "p.toml", false);
  CHECK(policy.rules.at(0).effect == Effect::stop);
  CHECK(policy.rules.at(0).paths.size() == 1);
}

TEST_CASE("a slip in a rule is refused with its place") {
  const std::string warns = "on = 'syscall'\neffect = 'warn'\n";
  CHECK(complaint(warns + "path = '/a'").starts_with("p.toml:5: rules.path: unknown key"));
  CHECK(complaint(warns + "hosts = 'a'").starts_with("p.toml:5: rules.hosts: unknown key"));
  CHECK(complaint(warns + "calls = 'unlnk'").ends_with("no syscall is named 'unlnk'"));
  CHECK(complaint(warns + "paths = 'a'").find("must start with /") != std::string::npos);
  CHECK(complaint(warns + "paths = []").find("is empty") != std::string::npos);
  CHECK(complaint(warns + "argv = '('").find("no regular expression") != std::string::npos);
  CHECK(complaint(warns + "within_sec = 1").find("more_than") != std::string::npos);
  CHECK(complaint("on = 'change'\neffect = 'block'").ends_with("rollback undoes it"));
  CHECK(complaint("on = 'change'\neffect = 'allow'").find("must be warn") != std::string::npos);
  CHECK(complaint(warns + "programs = '/bin/su'").ends_with("without its folder"));
  CHECK(complaint(warns + "opens_for = 'read'").ends_with("one of reading, writing"));
  CHECK(complaint("effect = 'warn'").find("rules.on") != std::string::npos);
}

TEST_CASE("a rule that the back end cannot enforce is refused, or left to what it can") {
  const auto fitted = [](const std::string& keys) {
    Policy policy = with_rule(keys);
    policy.fit_to(find_backend("container"));
    return policy;
  };
  const auto cause = [&](const std::string& keys) -> std::string {
    try {
      fitted(keys);
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  };
  CHECK(cause("on = 'syscall'\neffect = 'warn'").ends_with("sees no syscalls"));
  CHECK(cause("on = 'request'\neffect = 'block'\nafter_reading = '/a'").ends_with("no syscalls"));
  CHECK(cause("on = 'change'\neffect = 'rollback'").ends_with("cannot roll back"));
  CHECK(cause("on = 'change'\neffect = 'ask'").ends_with("cannot roll back"));
  CHECK(fitted("on = 'syscall'\neffect = 'stop'\nwhere_possible = true").rules.at(0).tools_only);
  CHECK(fitted("on = 'syscall'\neffect = 'rollback'\nwhere_possible = true").rules.empty());
}

TEST_CASE("a rate is broken by each match that has too many others within its window") {
  const Policy policy =
      with_rule("on = 'action'\neffect = 'warn'\nmore_than = 3\nwithin_sec = 0.5");
  check_property([&] {
    const Task task;
    Judge judge(policy, task);
    std::vector<uint64_t> times{0};
    for (const uint8_t gap_ms : *rc::gen::arbitrary<std::vector<uint8_t>>()) {
      times.push_back(times.back() + gap_ms * uint64_t{1'000'000});
      judge.see(Action{}, {times.back()});
      const auto recent = std::count_if(times.begin() + 1, times.end(), [&](uint64_t time) {
        return times.back() - time < 500'000'000;
      });
      RC_ASSERT(judge.take().size() == (recent > 3 ? 1U : 0U));
    }
  });
}

TEST_CASE("a list of changes that is cut short breaks every rule on changes that acts") {
  const Policy policy = with_rule("on = 'change'\neffect = 'stop'\npaths = '/data'");
  const Task task;
  Judge judge(policy, task);
  judge.see_changes({.changes = {{.path = "/tmp/a"}}});
  CHECK(judge.take().empty());
  judge.see_changes({.changes = {{.path = "/tmp/a"}}, .changes_truncated = true});
  CHECK(judge.take().size() == 1);
}

TEST_CASE("a list of changes that is cut short breaks a budget at once") {
  const Policy policy = with_rule("on = 'change'\neffect = 'stop'\nmore_than = 10");
  const Task task;
  Judge judge(policy, task);
  judge.see_changes({.changes_truncated = true});
  CHECK(judge.take().size() == 1);
}

TEST_CASE("time goes on for a rate after a rollback") {
  const Policy policy = with_rule("on = 'action'\neffect = 'block'\nmore_than = 1\nwithin_sec = 3");
  const Task task;
  Judge judge(policy, task);
  judge.see(Action{}, GuestNs::from_seconds(100));
  judge.see_rollback(GuestNs::from_seconds(100));
  judge.see(Action{}, GuestNs::from_seconds(10));
  judge.see(Action{}, GuestNs::from_seconds(20));
  CHECK(judge.take().empty());
  judge.see(Action{}, GuestNs::from_seconds(21));
  CHECK(judge.take().size() == 1);
}

TEST_CASE("a rule on URLs sees through escapes and dots") {
  const Policy policy = with_rule("on = 'request'\neffect = 'block'\nurl = 'example/admin/'");
  const Task task;
  Judge judge(policy, task);
  const auto breaks = [&](const char* target) {
    HttpRequest request;
    request.host = "a.example";
    request.port = 80;
    request.target = target;
    judge.see(request, {});
    return !judge.take().empty();
  };
  CHECK((breaks("/%61dmin/") && breaks("/x/../admin/?a") && breaks("//./admin/b")));
  CHECK_FALSE(breaks("/administrator/%"));
}

TEST_CASE("read_file marks the secret behind a link, whatever warning comes first") {
  const Policy policy = with_rule("on = 'request'\neffect = 'block'\nafter_reading = '/secret'");
  const Task task;
  Judge judge(policy, task);
  const Action action{.tool = Tool::read_file, .path = "/link"};
  judge.see(action, {});
  judge.see_tool_result(
      action, {.out = {"a", 1}, .err = {"reprise: no folder\nreprise: this is /secret\n"}});
  judge.see(HttpRequest{}, {});
  CHECK(judge.take().size() == 1);
}

}  // namespace
}  // namespace reprise
