// Which files were created, changed or deleted. It compares two looks at the overlay's upper layer,
// so it does not matter how a file was written: by write, mmap, sendfile or io_uring.
#pragma once

#include <vector>

#include "harness/guest/layer.h"
#include "harness/guest/platform.h"
#include "recorder/model/step.h"

namespace reprise::guest {

struct ChangeList {
  std::vector<FileChange> files;  // a folder comes before what is in it
  bool truncated = false;
};

class ChangeTracker {
 public:
  explicit ChangeTracker(Layers layers);

  // Since the last call.
  ChangeList take();

 private:
  Look look() const;
  bool may_have_changed();

  Layers layers_;
  std::string disk_statistics_;
  Look last_look_;
};

}  // namespace reprise::guest
