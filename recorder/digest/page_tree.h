// The hash tree over a region of guest memory. Traces fix its definition for good:
//
//   hash(page) = XXH3-128(page) xor XXH3-128(a page of zeros), low half first, little-endian
//
// The hashes of the region's pages, in order and padded with zeros to whole pages, are level 1. The
// hashes of level 1's pages are level 2, and so on to the first level that is one page. The root is
// the hash of that page. Zeros hash to zeros, so the tree of a sparse region is sparse.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace reprise {

inline constexpr size_t page_bytes = 4096;

using PageHash = std::array<uint64_t, 2>;

struct PageRange {
  size_t first = 0;
  size_t count = 0;

  size_t end() const { return first + count; }
};

class PageTree {
 public:
  // The room that all the levels take, one after another.
  static size_t storage_bytes(size_t region_bytes);

  // `storage` holds the tree of what the region was; all zeros stand for a region of zeros.
  PageTree(std::span<const char> region, std::span<char> storage);

  // Takes in that these pages, given by index in any order, may have changed. Returns those that
  // have.
  std::vector<size_t> update(std::vector<size_t> pages);

  // The same for pages that hold again what they did when `earlier` was the storage. It does not
  // read them.
  std::vector<size_t> revert(std::vector<size_t> pages, std::span<const char> earlier);

  PageHash root() const;

 private:
  std::vector<size_t> set_leaves(std::vector<size_t> pages,
                                 const std::function<PageHash(size_t page)>& hash_of);

  std::span<const char> region_;
  std::span<char> storage_;
};

}  // namespace reprise
