#include "harness/guest/layer.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <memory>

namespace reprise::guest {
namespace {

constexpr int max_depth = 256;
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

void look_into(int folder, const char* opaque_attribute, LayerEntry& entry, int depth, Look& look) {
  entry.opaque = ::fgetxattr(folder, opaque_attribute, nullptr, 0) > 0;
  for (const std::string& name : names_in(folder, ".")) {
    const std::optional<Stamp> stamp = stamp_of(folder, name);
    if (!stamp) continue;
    LayerEntry& child =
        entry.children[name] = {.stamp = *stamp, .whiteout = is_whiteout(folder, name, *stamp)};
    if (!S_ISDIR(stamp->mode)) {
      look.last_touched_ns = std::max(look.last_touched_ns, stamp->touched_ns);
    } else if (depth == max_depth) {
      look.complete = false;
    } else if (const Descriptor inner{::openat(folder, name.c_str(), folder_flags)}) {
      look_into(inner.get(), opaque_attribute, child, depth + 1, look);
    }
  }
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

Look look_at_upper_layer(int folder, const char* opaque_attribute) {
  Look look{.root = {.stamp = stamp_of(folder, ".").value_or(Stamp{})}};
  look_into(folder, opaque_attribute, look.root, 0, look);
  return look;
}

}  // namespace reprise::guest
