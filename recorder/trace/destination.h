// Where a trace is to be written.
#pragma once

#include <filesystem>

#include "recorder/system/descriptor.h"

namespace reprise {

struct TraceDestination {
  std::filesystem::path path;
  bool force = false;  // replace a file that is there

  // Throws InputError if no trace could be written there.
  void check() const;

  // Makes the empty file.
  Descriptor create() const;

  std::filesystem::path folder() const { return path.has_parent_path() ? path.parent_path() : "."; }
};

}  // namespace reprise
