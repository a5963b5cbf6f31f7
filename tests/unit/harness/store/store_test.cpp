#include "harness/store/store.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>

#include "recorder/system/errors.h"
#include "recorder/system/files.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct EmptyStore {
  TemporaryFolder folder;
  Store store{folder.path() / "store"};
};

bool any_value(const std::string& /*value*/) {
  return true;
}

TEST_CASE_FIXTURE(EmptyStore, "a blob is named by its hash and cannot be written") {
  const Sha256 hash = store.add("abc");
  CHECK(hash.hex() == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  const fs::path file = store.blob(hash, "text");
  CHECK(read_file(file) == "abc");
  CHECK(fs::status(file).permissions() == static_cast<fs::perms>(0444));
}

TEST_CASE_FIXTURE(EmptyStore, "a missing blob is named with its kind") {
  const Sha256 hash = Sha256::of("absent");
  const std::string message =
      "the kernel " + hash.hex() + " is missing from the store " + store.root().string();
  CHECK_THROWS_WITH_AS(store.blob(hash, "kernel"), message.c_str(), HostError);
}

TEST_CASE_FIXTURE(EmptyStore, "a reference takes any bytes as its key and value") {
  const std::map<std::string, std::string> entries{
      {"../../up", "a"}, {std::string("nul\0\n", 5), "b\nc"}, {std::string(1000, 'k'), ""}};
  for (const auto& [key, value] : entries) store.set_reference("group", key, value);
  CHECK((store.references("group") == entries));
  CHECK(store.references("other").empty());
  CHECK(store.remove_reference("group", "../../up"));
  CHECK_FALSE(store.reference("group", "../../up"));
}

TEST_CASE_FIXTURE(EmptyStore, "the first snapshot of a digest stays") {
  const Sha256 digest = Sha256::of("state");
  CHECK_FALSE(store.snapshot(digest));
  for (const char* content : {"first", "second"}) {
    const Scratch work = store.scratch();
    write_file(work.path() / "ram", content);
    store.adopt_snapshot(work.path(), digest);
  }
  CHECK(read_file(store.snapshot(digest).value() / "ram") == "first");
}

TEST_CASE_FIXTURE(EmptyStore, "a value that failed or is unusable is made again") {
  const auto fail = []() -> std::string { throw HostError("no mirror"); };
  CHECK_THROWS_AS(store.remember("g", "k", {}, any_value, fail), HostError);
  CHECK(store.remember("g", "k", {}, any_value, [] { return "old"; }) == "old");
  CHECK(store.remember("g", "k", {}, any_value, fail) == "old");
  const auto is_new = [](const std::string& value) { return value == "new"; };
  CHECK(store.remember("g", "k", {}, is_new, [] { return "new"; }) == "new");
}

TEST_CASE_FIXTURE(EmptyStore, "of two that ask at once, one makes the value and one waits") {
  std::promise<void> waits;
  const Caller caller{.note = [&](std::string_view) { waits.set_value(); }};
  std::future<std::string> second;
  store.remember("g", "k", {}, any_value, [&] {
    second = std::async(std::launch::async, [&] {
      return store.remember("g", "k", caller, any_value, [] { return "second"; });
    });
    CHECK((waits.get_future().wait_for(std::chrono::minutes(5)) == std::future_status::ready));
    return "first";
  });
  CHECK(second.get() == "first");
}

TEST_CASE_FIXTURE(EmptyStore,
                  "one that waits for a value can be cancelled, and the maker goes on") {
  Caller waiter;
  waiter.note = [&](std::string_view) { waiter.cancellation.cancel(); };
  const std::string made = store.remember("g", "k", {}, any_value, [&] {
    CHECK_THROWS_AS(store.remember("g", "k", waiter, any_value, [] { return "second"; }),
                    Interrupted);
    return "first";
  });
  CHECK(made == "first");
}

TEST_CASE_FIXTURE(EmptyStore, "opening the store removes a dead run's scratch, not a live one's") {
  const pid_t child = ::fork();
  if (child == 0) {
    const Scratch abandoned = store.scratch();
    fs::create_directory_symlink(abandoned.path(), folder.path() / "abandoned");
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
  REQUIRE(fs::exists(folder.path() / "abandoned"));

  fs::path live_path;
  {
    const Scratch live = store.scratch();
    live_path = live.path();
    const Store reopened(store.root());
    CHECK_FALSE(fs::exists(folder.path() / "abandoned"));
    CHECK(fs::exists(live_path));
  }
  CHECK_FALSE(fs::exists(live_path));
}

}  // namespace
}  // namespace reprise
