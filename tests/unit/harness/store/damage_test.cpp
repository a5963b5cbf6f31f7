#include "harness/store/damage.h"

#include <doctest/doctest.h>

#include "harness/machine/tcg/snapshot.h"
#include "recorder/system/files.h"
#include "recorder/system/units.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct SoundStore {
  // Both `ram` and `disk` end in a hole.
  Sha256 add_snapshot() const {
    const Scratch work = store.scratch();
    for (const char* name : {"ram", "disk", "devices"}) write_file(work.path() / name, name);
    for (const char* name : {"ram", "disk"}) fs::resize_file(work.path() / name, 2 * mib);
    const Sha256 made = tcg::hash_snapshot(work.path(), {});
    store.adopt_snapshot(work.path(), made);
    return made;
  }

  // This also fills the file's holes.
  void change_byte(const Entry& file, size_t offset, char bits = 1) const {
    std::string content = read_file(store.root() / file);
    content.at(offset) = static_cast<char>(content.at(offset) ^ bits);
    fs::remove(store.root() / file);
    write_file(store.root() / file, content);
  }

  std::vector<Entry> damage() const { return find_damage(store, {}); }

  TemporaryFolder folder;
  const Store store{folder.path()};
  const Entry blob = blob_entry(store.add("content"));
  const Entry snapshot = snapshot_entry(add_snapshot());
};

TEST_CASE_FIXTURE(SoundStore, "a damaged blob is found, and a sound copy replaces it") {
  CHECK(damage().empty());
  change_byte(blob, 3);
  CHECK((damage() == std::vector{blob}));
  store.add("content");
  CHECK(damage().empty());
}

TEST_CASE_FIXTURE(SoundStore, "a damaged snapshot is found, and a sound copy replaces it") {
  const auto drop_checksums = [&] { REQUIRE(fs::remove(store.root() / snapshot / "checksums")); };
  change_byte(snapshot / "ram", 0, 0);
  CHECK(damage().empty());
  SUBCASE("in its devices") {
    change_byte(snapshot / "devices", 1);
  }
  SUBCASE("in a hole") {
    change_byte(snapshot / "disk", mib);
  }
  SUBCASE("with a file missing") {
    fs::remove(store.root() / snapshot / "devices");
  }
  SUBCASE("without checksums, as the first release stored it") {
    drop_checksums();
    CHECK(damage().empty());
    SUBCASE("in its RAM") {
      change_byte(snapshot / "ram", 1);
    }
    SUBCASE("with its RAM cut within a page") {
      const fs::path ram = store.root() / snapshot / "ram";
      fs::permissions(ram, fs::perms::owner_all);
      fs::resize_file(ram, 2 * mib - 1);
    }
    SUBCASE("in a tree") {
      change_byte(snapshot / "disk.tree", 100);
    }
  }
  CHECK((damage() == std::vector{snapshot}));
  add_snapshot();
  CHECK(damage().empty());
}

}  // namespace
}  // namespace reprise
