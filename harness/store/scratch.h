// Folders to build in, which do not outlive their owner.
#pragma once

#include <filesystem>

#include "recorder/system/descriptor.h"

namespace reprise {

// A folder on the store's file system. It goes with this object or, if its process is killed, when
// the store is next opened.
class Scratch {
 public:
  explicit Scratch(const std::filesystem::path& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Removes the folders in `parent` whose owners are gone.
  static void sweep(const std::filesystem::path& parent);

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace reprise
