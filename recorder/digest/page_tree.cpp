#include "recorder/digest/page_tree.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

constexpr size_t hashes_per_page = page_bytes / sizeof(PageHash);

PageHash hash_page(const char* page) {
  static const XXH128_hash_t of_zeros =
      XXH3_128bits(std::array<char, page_bytes>{}.data(), page_bytes);
  const XXH128_hash_t hash = XXH3_128bits(page, page_bytes);
  return {hash.low64 ^ of_zeros.low64, hash.high64 ^ of_zeros.high64};
}

size_t next_level_bytes(size_t level_bytes) {
  return round_up(level_bytes / hashes_per_page, page_bytes);
}

}  // namespace

size_t PageTree::storage_bytes(size_t region_bytes) {
  const size_t level_bytes = next_level_bytes(region_bytes);
  return level_bytes + (level_bytes > page_bytes ? storage_bytes(level_bytes) : 0);
}

PageTree::PageTree(std::span<const char> region, std::span<char> storage)
    : region_(region), storage_(storage) {
  REPRISE_ASSERT(!region.empty() && region.size() % page_bytes == 0);
  REPRISE_ASSERT(storage.size() == storage_bytes(region.size()));
}

std::vector<size_t> PageTree::update(std::vector<size_t> pages) {
  return set_leaves(std::move(pages),
                    [&](size_t page) { return hash_page(&region_[page * page_bytes]); });
}

std::vector<size_t> PageTree::revert(std::vector<size_t> pages, std::span<const char> earlier) {
  REPRISE_ASSERT(earlier.size() == storage_.size());
  return set_leaves(std::move(pages), [&](size_t page) {
    PageHash hash;
    std::memcpy(hash.data(), &earlier[page * sizeof hash], sizeof hash);
    return hash;
  });
}

std::vector<size_t> PageTree::set_leaves(std::vector<size_t> pages,
                                         const std::function<PageHash(size_t page)>& hash_of) {
  std::ranges::sort(pages);
  REPRISE_ASSERT(pages.empty() || pages.back() < region_.size() / page_bytes);
  std::vector<size_t> changed;
  std::span<const char> below = region_;
  for (std::span<char> above = storage_; !above.empty();) {
    const bool is_leaf = below.data() == region_.data();
    pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
    for (size_t& page : pages) {
      const PageHash hash = is_leaf ? hash_of(page) : hash_page(&below[page * page_bytes]);
      char* const kept = &above[page * sizeof hash];
      if (is_leaf && std::memcmp(kept, hash.data(), sizeof hash) != 0) changed.push_back(page);
      std::memcpy(kept, hash.data(), sizeof hash);
      page /= hashes_per_page;
    }
    below = above.first(next_level_bytes(below.size()));
    above = above.subspan(below.size());
  }
  return changed;
}

PageHash PageTree::root() const {
  return hash_page(storage_.last(page_bytes).data());
}

}  // namespace reprise
