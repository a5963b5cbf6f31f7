// The frames in which a checkpoint's pages travel between the probe and the harness.
#pragma once

#include <cstring>
#include <string>

#include "recorder/digest/page_tree.h"
#include "recorder/probe/link.h"
#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {

// Gathers pages, and hands `send` each full frame.
template <typename Send>
class PageFrames {
 public:
  explicit PageFrames(Send send) : send_(std::move(send)) {}

  void add(uint64_t number, std::string_view page) {
    REPRISE_ASSERT(page.size() == page_bytes);
    frame_.append(reinterpret_cast<const char*>(&number), sizeof number).append(page);
    if (frame_.size() >= 128 * kib) flush();
  }

  void flush() {
    send_(frame_);
    frame_.clear();
  }

 private:
  Send send_;
  std::string frame_;
};

template <typename Visit>
void for_each_page(std::string_view frame, const Visit& visit) {
  uint64_t number = 0;
  for (; frame.size() >= sizeof number + page_bytes;
       frame.remove_prefix(sizeof number + page_bytes)) {
    std::memcpy(&number, frame.data(), sizeof number);
    visit(number, frame.substr(sizeof number, page_bytes));
  }
  REPRISE_ASSERT(frame.empty());
}

}  // namespace reprise
