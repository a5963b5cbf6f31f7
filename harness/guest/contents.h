// What is in the files that a step changed. Commands may be altering them meanwhile.
#pragma once

#include <optional>
#include <string>

#include "harness/guest/layer.h"
#include "recorder/model/step.h"
#include "recorder/system/units.h"

namespace reprise::guest {

// One for each step: it reads only so much, and then leaves the rest out.
class ContentReader {
 public:
  // Of a link, or a small file without a NUL.
  std::optional<std::string> text(int layer, const std::string& path, const Stamp& stamp);

  // Fills in its content and the hash of that.
  void describe(int layer, FileChange& file, const Stamp& stamp);

 private:
  uint64_t text_bytes_left_ = 4 * mib;
  uint64_t link_bytes_left_ = 16 * mib;  // apart, since a policy follows the set-up's links
  uint64_t hashed_bytes_left_ = 64 * mib;
};

bool same_content(int layer, int other_layer, const std::string& path, const Stamp& stamp);

}  // namespace reprise::guest
