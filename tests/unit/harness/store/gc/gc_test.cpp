#include <doctest/doctest.h>

#include "harness/store/gc/collector.h"
#include "recorder/codec/text.h"
#include "recorder/system/files.h"
#include "recorder/trace/writer.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// The store is written here by hand, as its first release wrote it. So this process holds nothing.
struct StoreWithTrace {
  StoreWithTrace() {
    const std::string image = "blobs/" + machine.image.hex();
    const std::string snapshot = machine.snapshot.hex();
    const std::string checkpoints = "checkpoints/on-" + snapshot;
    for (const std::string& file : {image, "snapshots/" + snapshot + "/ram", checkpoints + "/1"}) {
      put(store.root() / file, "content");
    }
    const std::set<std::string> snapshots{snapshot, Sha256::of("unpacked " + snapshot).hex()};
    std::string key = image + "\n" + checkpoints + "\n";
    for (const std::string& name : snapshots) key += "snapshots/" + name + "\n";
    key += runs;
    put(store.root() / "references/traces" / Sha256::of(key).hex(), to_base64(key) + "\n");
    record(runs / "a.trace", machine);
  }

  static void put(const fs::path& file, std::string_view content) {
    fs::create_directories(file.parent_path());
    write_file(file, content);
  }

  static void record(const fs::path& trace, const Machine& machine) {
    fs::create_directories(trace.parent_path());
    TraceWriter({trace}, {.spec = {.backend = "kvm"}, .machine = machine}).seal({});
  }

  size_t removed_by(const GcRequest& request) const {
    return collect_garbage(store, request).removed.size();
  }

  TemporaryFolder folder;
  const Store store{folder.path() / "store"};
  const fs::path runs = fs::canonical(folder.path()) / "runs";
  const Machine machine{.image = Sha256::of("image"), .snapshot = Sha256::of("snapshot")};
  const GcRequest everything{.max_bytes = 0, .up_to = Worth::named};
  const GcRequest forgetting{.max_bytes = 0, .forget_missing = true};
};

TEST_CASE_FIXTURE(StoreWithTrace, "what a trace needs stays until the user has it forgotten") {
  CHECK(removed_by(forgetting) == 0);
  CHECK(collect_garbage(store, everything).held_for_missing_bytes == 0);

  SUBCASE("in a subfolder") {
    fs::create_directory(runs / "old");
    fs::rename(runs / "a.trace", runs / "old/a.trace");
  }
  SUBCASE("with its folder") {
    fs::rename(runs, folder.path() / "elsewhere");
  }
  SUBCASE("on a disk that is not mounted") {
    fs::remove(runs / "a.trace");
  }
  SUBCASE("replaced by a trace of another machine") {
    fs::remove(runs / "a.trace");
    record(runs / "a.trace", {.image = Sha256::of("other")});
  }
  CHECK(removed_by({}) == 0);
  CHECK(removed_by({.older_than = std::chrono::seconds(0)}) == 0);
  CHECK(removed_by({.forget_missing = true, .dry_run = true}) == 3);
  const GcResult kept = collect_garbage(store, everything);
  CHECK(kept.removed.empty());
  CHECK(kept.left_bytes > 0);
  CHECK(kept.held_for_missing_bytes == kept.left_bytes);
  CHECK((kept.missing_from == std::set{runs}));

  CHECK(collect_garbage(store, {.forget_missing = true}).freed_bytes == kept.left_bytes);
  CHECK(collect_garbage(store, {}).missing_from.empty());
}

TEST_CASE_FIXTURE(StoreWithTrace,
                  "a trace that is being recorded or is unreadable is not missing") {
  SUBCASE("recorded") {
    fs::remove(runs / "a.trace");
    hold_entry(store.root(), TraceNote::of(runs / "a.trace", machine).entry());
  }
  SUBCASE("unreadable") {
    fs::resize_file(runs / "a.trace", 200);
  }
  CHECK(removed_by(forgetting) == 0);
  CHECK(trace_notes(store).size() == 1);
}

TEST_CASE_FIXTURE(StoreWithTrace, "a trace that gc has found in a known folder can be moved too") {
  const Machine other{.image = Sha256::of("other")};
  put(store.root() / blob_entry(other.image), "content");
  record(runs / "copied.trace", other);
  CHECK(removed_by(everything) == 0);
  fs::rename(runs / "copied.trace", folder.path() / "copied.trace");
  CHECK(removed_by(everything) == 0);
  CHECK(removed_by(forgetting) == 1);
}

}  // namespace
}  // namespace reprise
