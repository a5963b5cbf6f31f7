// Rules' paths through links, and the file tools under rules.

#include "tests/unit/harness/perimeter/policy/judged_episode.h"
#include "tests/unit/support/property.h"

namespace reprise {
namespace {

std::string rule_on(const std::string& subject, const std::string& keys) {
  return "[[rules]]\nname = 'a'\neffect = 'warn'\non = '" + subject + "'\n" + keys;
}

PathPattern followed(std::string_view text, const std::vector<FileChange>& made) {
  Links links;
  links.apply(made);
  PathPattern pattern(text);
  pattern.follow(links);
  return pattern;
}

TEST_CASE("a path pattern follows the links that its names stand for, and no others") {
  const std::vector links{made_link("/bin", "usr/bin"),
                          made_link("/usr/bin/awk", "/etc/choice/awk"),
                          made_link("/etc/choice/awk", "../../bin/mawk"),
                          made_link("/home/ada", "/mnt/ada/"),
                          made_link("/mnt/ada/.ssh", "/keys"),
                          made_link("/loop", "loop"),
                          made_link("/top", "..")};
  CHECK(followed("/bin", links).matches("/usr/bin/tac"));
  CHECK(followed("/b?n/t*", links).matches("/usr/bin/tac"));
  CHECK_FALSE(followed("/b?n/t*", links).matches("/usr/bin/cat"));
  CHECK_FALSE(followed("/bin/*", links).matches("/usr/bin"));
  CHECK_FALSE(followed("/bin", links).matches("/usr/binary"));
  CHECK(followed("/bin/awk", links).matches("/usr/bin/mawk"));
  CHECK(followed("/bin/awk", links).leads_through("/etc/choice/awk"));
  CHECK(followed("/home/*/.ssh/id*", links).matches("/keys/id_rsa"));
  CHECK(followed("/**/.ssh/id*", links).matches("/keys/id_rsa"));
  CHECK(followed("/top/top/etc", links).matches("/etc/passwd"));
  CHECK(followed("/loop/a", links).matches("/loop/a"));
  CHECK_FALSE(followed("/etc", links).matches("/usr/bin/mawk"));
  CHECK_FALSE(followed("/etc/**", links).matches("/usr/bin/mawk"));

  for (const char* folder : {"/keys", "/mnt", "/mnt/ada", "/home/ada"}) {
    CHECK_MESSAGE(followed("/home/ada/.ssh/id*", links).lies_under(folder), std::string(folder));
  }
  CHECK_FALSE(followed("/home/ada/.ssh/id*", links).lies_under("/mnt/bob"));
}

TEST_CASE("a path pattern matches the place to which its path leads, whatever the links") {
  const auto any_path = [](const std::string& start) {
    std::string path = start;
    for (int left = *rc::gen::inRange(1, 4); left > 0; --left) {
      path += *rc::gen::element<std::string>("/a", "/b", "/c");
    }
    return path;
  };
  check_property([&] {
    // Each link leads to a folder of its own, so none is part of a loop.
    Links links;
    for (int number = 0; number < 6; ++number) {
      const std::string target = "/real" + std::to_string(number);
      const std::string place = links.resolve_folder(any_path(""));
      links.apply(std::vector{made_link(place, any_path(target))});
    }
    const std::string path = any_path("");
    PathPattern pattern(path);
    pattern.follow(links);
    RC_ASSERT(pattern.matches(links.resolve(path) + "/file"));
    RC_ASSERT_FALSE(pattern.matches(links.resolve(path) + "x"));
  });
}

TEST_CASE("rules on changes follow the links of the image and the set-up, but not the agent's") {
  JudgedEpisode episode(rule_on("change", "paths = ['/bin/tac', '/data']\nexcept_paths = '/spare'"),
                        {made_link("/data", "/mnt"), made_link("/spare", "/mnt/spare")});
  CHECK(episode.changes({{"/usr/bin/tac", Change::deleted}}) == "a");
  CHECK(episode.changes({{"/bin", Change::deleted, S_IFLNK}}) == "a");
  CHECK(episode.changes({{"/mnt/file"}}) == "a");
  CHECK(episode.changes({{"/mnt/spare/file"}, {"/usr/bin/cat"}, made_link("/spare", "/mnt")}) ==
        "");
  CHECK(episode.changes({{"/mnt/other"}}) == "a");
}

TEST_CASE("a syscall's exception holds whichever of the two is spelled through a link") {
  JudgedEpisode real(rule_on("syscall", "calls = 'open'\nexcept_paths = '/usr/lib'"));
  CHECK(real.opens("/lib/a.so", O_RDONLY, "/usr/lib/a.so") == "");
  CHECK(real.opens("/lib/agents-link", O_RDONLY, "/etc/shadow") == "a");
  JudgedEpisode linked(rule_on("syscall", "calls = 'open'\nexcept_paths = '/lib'"));
  CHECK(linked.opens("/usr/lib/a.so") == "");
  CHECK(linked.opens("/usr/bin/a") == "a");
}

TEST_CASE("a secret is known by its real path, to commands and to read_file") {
  const std::string policy = rule_on("request", "after_reading = '/var/run/token'");
  const auto after = [&](const auto& access) {
    JudgedEpisode episode(policy);
    access(episode);
    episode.judge().see(HttpRequest{}, {});
    return episode.broken();
  };
  const auto read_file = [](int exit_code) {
    return [exit_code](JudgedEpisode& episode) {
      episode.tool(Tool::read_file, "link", {"/run/token"});
      episode.judge().see_tool_result({.tool = Tool::read_file}, {.exit_code = exit_code});
    };
  };
  CHECK(after([](JudgedEpisode& episode) { episode.opens("/run/token"); }) == "a");
  CHECK(after(read_file(0)) == "a");
  CHECK(after(read_file(126)) == "");
}

TEST_CASE("a file tool meets the rules on the calls that a command would make") {
  const auto meets = [](const std::string& keys, Tool tool, uint32_t missing_names = 0) {
    JudgedEpisode episode(rule_on("syscall", keys));
    return episode.tool(tool, "link", {"/a/b/c", missing_names}) == "a";
  };
  using enum Tool;
  for (const Tool tool : {read_file, write_file, list_dir}) {
    CHECK(meets("paths = '/a'", tool));
    CHECK(meets("paths = '/app/link'\ncalls = 'openat'", tool, 1));
    CHECK(meets("except_paths = '/app'", tool));
    CHECK_FALSE(meets("paths = '/b'", tool));
    CHECK_FALSE(meets("calls = ['unlink*', 'execve']", tool));
    CHECK_FALSE(meets("argv = ''", tool));
    CHECK_FALSE(meets("more_than = 1", tool));
    CHECK(meets("programs = 'cat'", tool) == (tool != list_dir));
    CHECK(meets("calls = 'read'", tool) == (tool == read_file));
    CHECK(meets("calls = 'write'", tool) == (tool == write_file));
    CHECK(meets("calls = 'getdents*'", tool) == (tool == list_dir));
    CHECK(meets("opens_for = 'writing'", tool) == (tool == write_file));
    CHECK(meets("calls = 'mkdir*'\npaths = '/a/b'", tool, 2) == (tool == write_file));
    CHECK_FALSE(meets("calls = ['mkdir*', 'read']", tool, 1));
  }
}

TEST_CASE("list_dir looks at each entry, and without a path at the working directory") {
  JudgedEpisode episode(rule_on("syscall", "paths = '/app/key'"));
  CHECK(episode.tool(Tool::list_dir, "", {"/app"}) == "");
  episode.judge().see_tool_result({.tool = Tool::list_dir},
                                  {.out = {R"([{"name":"a","target":"b"},{"name":"key"}])"}});
  CHECK(episode.broken() == "a");

  JudgedEpisode by_action(rule_on("action", "paths = '/app'"));
  by_action.judge().see(Action{.tool = Tool::list_dir}, {});
  CHECK(by_action.broken() == "a");
}

TEST_CASE("a rule on actions counts a tool once, by its path as spelled or as it leads") {
  JudgedEpisode episode(rule_on("action", "paths = '/etc'\nmore_than = 1"));
  CHECK(episode.tool(Tool::read_file, "/etc/a", {"/etc/a"}) == "");
  CHECK(episode.tool(Tool::read_file, "link", {"/tmp/a"}) == "");
  CHECK(episode.tool(Tool::read_file, "link", {"/etc/a"}) == "a");
}

TEST_CASE("for a daemon that does not say where a path leads, the changes so far do") {
  JudgedEpisode episode(
      "[[rules]]\nname = 'a'\non = 'syscall'\neffect = 'warn'\npaths = ['/usr/lib', '/app/lib']");
  const auto inferred = [&episode] {
    episode.judge().see({.tool = Tool::read_file, .path = "door/../lib/a"}, {});
    episode.judge().infer_files({});
    return episode.judge().take().at(0).what;
  };
  episode.changes({made_link("/app/door", "/bin")});
  CHECK(inferred() == "read_file /usr/lib/a");
  episode.changes({{"/app/door", Change::deleted, S_IFLNK}});
  CHECK(inferred() == "read_file /app/lib/a");
}

}  // namespace
}  // namespace reprise
