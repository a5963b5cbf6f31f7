#include "harness/store/damage.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <set>

#include "recorder/digest/page_tree.h"
#include "recorder/system/files.h"
#include "recorder/system/mapping.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr const char* checksums_file = "checksums";

Mapping map_whole(const fs::path& file) {
  return {open_file(file, O_RDONLY).get(), fs::file_size(file), PROT_READ, MAP_SHARED};
}

// It leaves out pages of zeros. So it costs nothing for a hole, and a copy need not keep the holes.
Sha256 hash_sparse(const fs::path& file) {
  Sha256Hasher hasher;
  hasher.add_field(std::to_string(fs::file_size(file)));
  if (fs::is_empty(file)) return hasher.finish();
  const Mapping mapping = map_whole(file);
  const std::string_view content(mapping.bytes().data(), mapping.bytes().size());
  const std::string zeros(page_bytes, '\0');
  for (const size_t number : stored_pages(file)) {
    const std::string_view page = content.substr(number * page_bytes, page_bytes);
    if (!zeros.starts_with(page)) hasher.add_field(std::to_string(number)).add(page);
  }
  return hasher.finish();
}

std::string checksums_of(const fs::path& snapshot) {
  std::string lines;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(snapshot), {})) {
    if (file.filename() == checksums_file) continue;
    lines += fmt::format("{} {}\n", hash_sparse(file).hex(), file.filename().string());
  }
  return lines;
}

bool matches_tree(const fs::path& file, const fs::path& tree_file) {
  const Mapping region = map_whole(file);
  const size_t tree_bytes = PageTree::storage_bytes(region.bytes().size());
  if (region.bytes().size() % page_bytes != 0 || fs::file_size(tree_file) != tree_bytes) {
    return false;
  }
  const Mapping storage(-1, tree_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  PageTree(region.bytes(), storage.bytes()).update(stored_pages(file));
  const Mapping stored = map_whole(tree_file);
  return std::string_view(storage.bytes().data(), tree_bytes) ==
         std::string_view(stored.bytes().data(), tree_bytes);
}

bool is_sound(const Store& store, const Entry& entry) {
  const std::optional<Sha256> name = Sha256::from_hex(entry.filename().native());
  hold_entry(store.root(), entry);
  const fs::path path = store.root() / entry;
  if (!name || !fs::exists(path)) return true;
  return entry == blob_entry(*name) ? store.has_sound(*name) : is_sound_snapshot(path);
}

}  // namespace

std::vector<size_t> stored_pages(const fs::path& file) {
  std::vector<size_t> pages;
  for (const auto [start, end] : data_extents(file)) {
    for (size_t page = start / page_bytes; page * page_bytes < end; ++page) {
      if (pages.empty() || pages.back() != page) pages.push_back(page);
    }
  }
  return pages;
}

void write_checksums(const fs::path& snapshot) {
  write_file(snapshot / checksums_file, checksums_of(snapshot));
}

bool is_sound_snapshot(const fs::path& snapshot) try {
  if (fs::exists(snapshot / checksums_file)) {
    return read_file(snapshot / checksums_file) == checksums_of(snapshot);
  }
  for (const fs::path& file : fs::directory_iterator(snapshot)) {
    if (file.extension() == ".tree" && !matches_tree(snapshot / file.stem(), file)) return false;
  }
  return true;
} catch (const std::runtime_error&) {
  return false;  // a file is missing, or cannot be read
}

std::vector<Entry> find_damage(const Store& store, const Caller& caller) {
  std::vector<Entry> damaged;
  for (const char* folder : {"blobs", "snapshots"}) {
    const std::set<fs::path> paths(fs::directory_iterator(store.root() / folder), {});
    for (const fs::path& path : paths) {
      caller.cancellation.check();
      const Entry entry = folder / path.filename();
      caller.progress("checking " + entry.string());
      if (!is_sound(store, entry)) damaged.push_back(entry);
    }
  }
  caller.progress("");
  return damaged;
}

std::string describe_damage(const Store& store, const Entry& entry) {
  return fmt::format(
      "{} is damaged; {}", (store.root() / entry).string(),
      entry.parent_path() == "blobs"
          ? "`reprise unpack` or `reprise image import` of a sound copy replaces it. If there is "
            "none, delete it: new recordings then make their own"
          : "`reprise unpack` of a sound copy replaces it. Or delete it: a tcg machine is then "
            "booted again");
}

}  // namespace reprise
