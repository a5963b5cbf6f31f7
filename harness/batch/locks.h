// Named locks that all batches on a folder share, from any host. Each is one byte of an empty file,
// so none leaves anything behind.
#pragma once

#include <filesystem>
#include <string_view>

#include "harness/host/cancellation.h"
#include "recorder/system/descriptor.h"

namespace reprise {

// Its locks are lifted once this object, and every process that was given its descriptor, is gone.
class LockSet {
 public:
  explicit LockSet(const std::filesystem::path& file);

  bool try_take(std::string_view name);

  // Throws Interrupted.
  void take(std::string_view name, const Cancellation& cancellation);

  int descriptor() const { return file_.get(); }

 private:
  Descriptor file_;
};

}  // namespace reprise
