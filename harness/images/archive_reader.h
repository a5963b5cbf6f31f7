// Reads archives and compressed streams through libarchive. Bad bytes are DamagedData.
#pragma once

#include <archive_entry.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace reprise {

class ArchiveReader {
 public:
  // A tar file, plain or compressed.
  static ArchiveReader tar(const std::filesystem::path& file);

  // The content of one compressed stream. `name` is for messages.
  static std::string decompress(std::string_view bytes, const std::string& name);

  // The next member, valid until the one after it; null at the end. Throws Interrupted.
  archive_entry* next();

  // These consume the current member's content.
  void read(const std::function<void(std::string_view)>& sink);
  std::string read_all();

 private:
  explicit ArchiveReader(std::string name);
  void check(int64_t status) const;

  std::string name_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

// A member's path, or the empty string if it has none.
std::string_view path_of(archive_entry* member);

}  // namespace reprise
