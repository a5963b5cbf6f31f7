#include <algorithm>
#include <numeric>

#include "recorder/digest/page_tree.h"
#include "recorder/digest/written_pages.h"
#include "recorder/system/mapping.h"
#include "recorder/system/units.h"
#include "tests/unit/support/property.h"

namespace reprise {
namespace {

Mapping zeros(size_t size_bytes) {
  return {-1, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE};
}

PageHash root_from_scratch(std::span<const char> region) {
  const Mapping storage = zeros(PageTree::storage_bytes(region.size()));
  PageTree tree(region, storage.bytes());
  std::vector<size_t> pages(region.size() / page_bytes);
  std::iota(pages.begin(), pages.end(), 0);
  tree.update(pages);
  return tree.root();
}

TEST_CASE("the root depends on content alone, however it came about") {
  check_property(
      [] {
        const Mapping region = zeros(*rc::gen::element<size_t>(1, 256, 257, 600) * page_bytes);
        const Mapping storage = zeros(PageTree::storage_bytes(region.bytes().size()));
        PageTree tree(region.bytes(), storage.bytes());
        const size_t offset =
            *rc::gen::resize(100, rc::gen::inRange<size_t>(0, region.bytes().size()));

        region.bytes()[offset] = 1;
        tree.update({offset / page_bytes, 0, offset / page_bytes});
        RC_ASSERT(tree.root() == root_from_scratch(region.bytes()));
        RC_ASSERT(tree.root() != PageHash{});

        region.bytes()[offset] = 0;
        tree.update({offset / page_bytes});
        RC_ASSERT(tree.root() == PageHash{});
      },
      30);
}

TEST_CASE("reverting pages gives the tree that hashing them would") {
  const Mapping region = zeros(4 * mib);
  const Mapping storage = zeros(PageTree::storage_bytes(4 * mib));
  PageTree tree(region.bytes(), storage.bytes());
  region.bytes()[3 * page_bytes] = 'a';
  tree.update({3});
  const std::string earlier(storage.bytes().begin(), storage.bytes().end());

  for (const size_t page : {3, 300, 900}) region.bytes()[page * page_bytes] = 'b';
  tree.update({3, 300, 900});
  region.bytes()[3 * page_bytes] = 'a';
  region.bytes()[900 * page_bytes] = 0;
  CHECK(tree.revert({900, 5, 3}, earlier) == std::vector<size_t>{3, 900});
  CHECK(tree.root() == root_from_scratch(region.bytes()));
}

TEST_CASE("the tree is the one that traces were recorded with") {
  const Mapping region = zeros(2 * mib);
  region.bytes()[300 * page_bytes + 5] = 'x';
  CHECK(PageTree::storage_bytes(2 * mib) == 3 * page_bytes);
  CHECK(PageTree::storage_bytes(10 * gib) == (10240 + 40 + 1) * page_bytes);
  CHECK(root_from_scratch(region.bytes())[0] == 0xd4f6d9fdab8544ff);
  CHECK(root_from_scratch(region.bytes())[1] == 0x60dcb4383bef7db4);
}

TEST_CASE("written pages are found, and pages that were only read are not") {
  const Descriptor file = make_memory_file("region");
  write_all(file.get(), std::string(8 * mib, 'x'));
  for (const bool whole_pagemap : {false, true}) {
    const Mapping region(file.get(), 8 * mib, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    WrittenPages written(region.bytes(), whole_pagemap);
    if (whole_pagemap) REQUIRE(!written.incremental());
    std::vector<size_t> every_other;
    for (size_t page = 0; page < 2048; page += 2) {
      region.bytes()[page * page_bytes] =
          static_cast<char>(region.bytes()[(page + 1) * page_bytes] + 1);
      every_other.push_back(page);
    }
    std::vector<size_t> found = written.take();
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    CHECK(found == every_other);

    region.bytes()[6 * page_bytes] = 'z';
    CHECK(written.take() == (written.incremental() ? std::vector<size_t>{6} : every_other));
  }
}

}  // namespace
}  // namespace reprise
