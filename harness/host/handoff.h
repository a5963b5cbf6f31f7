// A queue between threads whose reader can wait for it together with other descriptors.
#pragma once

#include <sys/eventfd.h>

#include <deque>
#include <mutex>
#include <optional>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise {

template <typename Item>
class Handoff {
 public:
  // Readable while there is an item.
  int descriptor() const { return count_.get(); }

  void push(Item item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    ::eventfd_write(count_.get(), 1);
  }

  std::optional<Item> pop() {
    const std::lock_guard lock(mutex_);
    if (items_.empty()) return std::nullopt;
    eventfd_t one = 0;
    ::eventfd_read(count_.get(), &one);
    std::optional<Item> item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

 private:
  std::mutex mutex_;
  std::deque<Item> items_;
  Descriptor count_{checked(::eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE), "make an event")};
};

}  // namespace reprise
