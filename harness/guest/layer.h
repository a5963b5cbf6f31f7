// One look at the files of an overlay's layer.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recorder/system/descriptor.h"

namespace reprise::guest {

struct Stamp {
  uint32_t mode, uid, gid;
  uint64_t size_bytes, inode;
  int64_t modified_ns, touched_ns;  // mtime and ctime

  bool operator==(const Stamp&) const = default;
};

// Follows no link, so that a command cannot lead it out of the layer. Empty if it fails.
Descriptor open_in_layer(int folder, const std::string& path, int flags);

// Does not follow a link at the end of the path.
std::optional<Stamp> stamp_of(int folder, const std::string& path);
std::vector<std::string> names_in(int folder, const std::string& path);

struct LayerEntry {
  Stamp stamp{};
  bool whiteout = false;  // it stands for a file that was deleted from the lower layer
  bool opaque = false;    // it is a folder that hides the lower layer's
  std::map<std::string, LayerEntry> children;

  bool operator==(const LayerEntry&) const = default;
};

struct Look {
  LayerEntry root;
  int64_t last_touched_ns = 0;
  bool complete = true;  // false if folders lie deeper than the limit
};

Look look_at_upper_layer(int folder, const char* opaque_attribute);

}  // namespace reprise::guest
