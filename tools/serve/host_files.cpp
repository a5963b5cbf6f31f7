#include "tools/serve/host_files.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "harness/host/quantities.h"
#include "harness/scenario/task_folder.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct HostEntry {
  fs::path path;
  uint32_t mode = 0;
};

// Sorted, so that the same folder makes the same step on every file system. No file is read until
// all are known to be within the limits.
std::vector<HostEntry> list_host_entries(const fs::path& root) {
  std::vector<HostEntry> entries;
  uint64_t size_bytes = 0;
  const auto add = [&](const fs::path& path) {
    struct stat status = {};
    if (::lstat(path.c_str(), &status) != 0) throw InputError(path.string() + ": " + errno_text());
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) {
      throw InputError(path.string() + " is not a file, a folder or a link");
    }
    if (!S_ISDIR(status.st_mode)) size_bytes += status.st_size;
    if (size_bytes > max_file_bytes || entries.size() == max_folder_entries) {
      throw InputError(fmt::format("{} holds more than one step may copy: {} in {} files",
                                   root.string(), format_size(max_file_bytes), max_folder_entries));
    }
    entries.push_back({path, status.st_mode & (S_IFMT | ACCESSPERMS)});
  };
  add(root);
  if (S_ISDIR(entries.front().mode)) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) add(entry);
  }
  std::ranges::sort(entries, {}, &HostEntry::path);
  return entries;
}

}  // namespace

std::vector<GuestFile> read_host_files(const fs::path& source, const fs::path& guest_path) try {
  const fs::path root = fs::canonical(source);
  std::vector<GuestFile> files;
  uint64_t room_bytes = max_file_bytes;
  for (const auto& [path, mode] : list_host_entries(root)) {
    GuestFile& file = files.emplace_back(
        GuestFile{path == root ? guest_path : guest_path / path.lexically_relative(root), mode});
    if (S_ISREG(mode)) file.content = read_input_file(path, room_bytes);
    if (S_ISLNK(mode)) file.content = fs::read_symlink(path);
    room_bytes -= std::min<uint64_t>(room_bytes, file.content.size());
  }
  return files;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("cannot copy {}: {}", source.string(), error.code().message()));
}

}  // namespace reprise
