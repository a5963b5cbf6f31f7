// Files that came out of a guest, and their way onto the host's disk. The guest may have made them
// up, so nothing about them is taken on trust.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/system/whole_files.h"

namespace reprise {

inline constexpr size_t max_bundle_entries = 100'000;

class Bundle {
 public:
  struct Skipped {
    std::string path;
    std::string reason;
  };

  // From the Pieces of protocol.capnp. Throws DamagedData, or InputError for too many.
  explicit Bundle(std::string_view pieces);

  bool empty() const { return entries_.empty(); }
  bool is_folder() const;
  size_t file_count() const;  // all but the folders
  uint64_t size_bytes() const;

  // Devices and the like, and links that could lead out of the bundle. They are never written.
  const std::vector<Skipped>& skipped() const { return skipped_; }

  // Throws the InputError that `write` would.
  void check_room(const std::filesystem::path& target, bool force) const;

  // Makes `target` the bundle's file or folder. A folder that is there is added to. Any other name
  // that is taken is replaced if `force` says so, and never written through; if not, that is an
  // InputError, and nothing has been written.
  void write(const std::filesystem::path& target, bool force) const;

  // The same as part of a larger whole, for a caller that has checked the room.
  void add_to(WholeFiles& files, const std::filesystem::path& target) const;

 private:
  struct Entry {
    uint32_t mode = 0;
    int64_t modified_seconds = 0;
    std::string content;  // for a link, its target
  };

  Entry& add(const std::string& path, Entry entry);
  void set_aside_unsafe_entries();

  std::map<std::string, Entry> entries_;  // the root is "", and a folder precedes what it holds
  std::vector<Skipped> skipped_;
};

}  // namespace reprise
