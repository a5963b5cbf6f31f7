#include "harness/machine/history/checkpoint_file.h"

#include <map>

#include "recorder/digest/page_tree.h"
#include "recorder/system/errors.h"
#include "tests/unit/support/property.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Pages = std::map<uint64_t, char>;  // each is one byte, repeated

struct Chain {
  Sha256 add(const Pages& pages, const std::string& state) {
    const Sha256 key = Sha256::of(last.view());
    CheckpointWriter writer(folder.path() / key.hex(), last);
    for (const auto& [number, byte] : pages) writer.add_page(number, std::string(page_bytes, byte));
    REQUIRE(writer.finish(state));
    return last = key;
  }

  std::pair<Pages, std::string> read() const {
    const SavedMachine saved = read_checkpoint(last, [&](const Sha256& key) {
      const fs::path path = folder.path() / key.hex();
      return fs::exists(path) ? std::optional(path) : std::nullopt;
    });
    Pages pages;
    saved.for_pages([&](uint64_t number, std::string_view page) {
      REQUIRE(pages.emplace(number, page.back()).second);
    });
    return {pages, saved.state};
  }

  TemporaryFolder folder;
  Sha256 last;
};

TEST_CASE("a chain of checkpoints gives each page once, as it was last saved") {
  check_property(
      [] {
        Chain chain;
        Pages expected;
        std::string state;
        for (int count = *rc::gen::element(1, 2, 6); count > 0; --count) {
          Pages pages;
          for (const auto& [number, byte] : *rc::gen::arbitrary<std::map<uint8_t, char>>()) {
            expected[number % 16] = pages[number % 16] = byte;
          }
          chain.add(pages, state = *rc::gen::arbitrary<std::string>());
        }
        RC_ASSERT(chain.read() == std::pair(expected, state));
      },
      30);
}

TEST_CASE("a checkpoint that is cut short or has lost its base is damaged") {
  Chain chain;
  const fs::path base = chain.folder.path() / chain.add({{1, 'a'}}, "first").hex();
  chain.add({{2, 'b'}}, "second");
  fs::resize_file(base, fs::file_size(base) - 1);
  CHECK_THROWS_AS(chain.read(), DamagedData);
  fs::remove(base);
  CHECK_THROWS_AS(chain.read(), DamagedData);
}

TEST_CASE("a checkpoint that cannot be written says so only at its end") {
  CheckpointWriter writer("/dev/full", {});
  writer.add_page(0, std::string(page_bytes, 'a'));
  CHECK_FALSE(writer.finish("state"));
}

}  // namespace
}  // namespace reprise
