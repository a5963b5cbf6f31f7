#include "harness/guest/layer.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace reprise::guest {
namespace {

constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC;

int64_t nanoseconds(const timespec& time) {
  // It may wrap for a date centuries away, and is then still good for comparing.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

// The overlay marks a deleted file with a device of the number 0.
bool is_whiteout(int folder, const std::string& name, const Stamp& stamp) {
  struct stat status = {};
  return S_ISCHR(stamp.mode) &&
         ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_rdev == 0;
}

}  // namespace

Descriptor open_in_layer(int folder, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<uint64_t>(flags | O_NOFOLLOW | O_CLOEXEC),
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return Descriptor(
      static_cast<int>(::syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how)));
}

std::optional<Stamp> stamp_of(int folder, const std::string& path) {
  struct stat status = {};
  if (::fstatat(folder, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return Stamp{status.st_mode,
               status.st_uid,
               status.st_gid,
               static_cast<uint64_t>(status.st_size),
               status.st_ino,
               nanoseconds(status.st_mtim),
               nanoseconds(status.st_ctim)};
}

std::vector<std::string> names_in(int folder, const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      ::fdopendir(::openat(folder, path.c_str(), folder_flags)), ::closedir);
  std::vector<std::string> names;
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

Found find_in_upper_layer(int folder, const std::string& name, const char* opaque_attribute) {
  const std::optional<Stamp> stamp = stamp_of(folder, name);
  if (!stamp) return {};
  if (!S_ISDIR(stamp->mode)) {
    return {UpperFile{.stamp = *stamp, .whiteout = is_whiteout(folder, name, *stamp)}};
  }
  Descriptor inner(::openat(folder, name.c_str(), folder_flags));
  const bool opaque = ::fgetxattr(inner.get(), opaque_attribute, nullptr, 0) > 0;
  return {UpperFile{.stamp = *stamp, .opaque = opaque}, std::move(inner)};
}

}  // namespace reprise::guest
