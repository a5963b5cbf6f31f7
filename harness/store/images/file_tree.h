// The file system that an image's layers add up to, by the rules of the OCI image specification.
// It exists only in memory, so it needs no root, and no path in a layer can reach the host.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include "harness/host/cancellation.h"

namespace reprise {

// Which member of which layer holds a file's content, both counted from 0.
struct LayerMember {
  size_t layer = 0;
  size_t member = 0;

  auto operator<=>(const LayerMember&) const = default;
};

struct Inode {
  struct Child {
    size_t inode = 0;
    size_t layer = 0;  // the last one that named it or something in it
  };

  mode_t mode = S_IFDIR | 0755;
  uint32_t uid = 0;
  uint32_t gid = 0;
  timespec mtime{};
  std::map<std::string, std::string> attributes;  // security.capability and user.*

  uint64_t size_bytes = 0;                // of a regular file
  LayerMember content;                    // of a regular file
  std::string target;                     // of a symbolic link
  std::map<std::string, Child> children;  // of a folder
};

struct FileTree {
  static constexpr size_t root = 0;

  std::vector<std::filesystem::path> layers;  // tar files, the lowest first
  std::vector<Inode> inodes;                  // those that no folder names any more are garbage
};

// Device nodes are left out, since the guest makes its own /dev. Throws DamagedData.
FileTree merge_layers(const std::vector<std::filesystem::path>& layers,
                      const Cancellation& cancellation);

}  // namespace reprise
