#include "recorder/probe/region.h"

#include "recorder/probe/link.h"
#include "recorder/system/errors.h"

namespace reprise {

std::span<char> find_mapping(int descriptor) {
  const auto [address, size_bytes] = locate_mapping("/proc/self", descriptor);
  REPRISE_ASSERT(address % page_bytes == 0);
  return {reinterpret_cast<char*>(address), size_bytes};
}

HashedRegion::HashedRegion(std::span<char> region, int tree_descriptor, bool whole_pagemap)
    : region_(region),
      snapshots_tree_(tree_descriptor, PageTree::storage_bytes(region.size()), PROT_READ,
                      MAP_SHARED),
      storage_(tree_descriptor, PageTree::storage_bytes(region.size()), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_NORESERVE),
      tree_(region, storage_.bytes()),
      written_(region, whole_pagemap) {}

// In this order, since a page that was released may have been written again.
PageHash HashedRegion::root() {
  for (const size_t index : tree_.revert(std::exchange(released_, {}), snapshots_tree_.bytes())) {
    changed_.insert(index);
  }
  for (const size_t index : tree_.update(written_.take())) {
    changed_.insert(index);
    hashed_.insert(index);
  }
  return tree_.root();
}

void HashedRegion::release(PageRange pages) {
  if (pages.first >= page_count() || pages.count > page_count() - pages.first) return;
  checked(::madvise(&region_[pages.first * page_bytes], pages.count * page_bytes, MADV_DONTNEED),
          "release the guest's free pages");
  const auto first = hashed_.lower_bound(pages.first);
  const auto end = hashed_.lower_bound(pages.end());
  released_.insert(released_.end(), first, end);
  hashed_.erase(first, end);
}

}  // namespace reprise
