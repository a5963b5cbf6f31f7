// A mapped file with an owner.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <span>

#include "recorder/system/errors.h"

namespace reprise {

class Mapping {
 public:
  // The arguments are those of mmap.
  Mapping(int descriptor, size_t size_bytes, int protection, int flags, off_t offset = 0)
      : address_(nullptr, Unmap{size_bytes}) {
    void* address = ::mmap(nullptr, size_bytes, protection, flags, descriptor, offset);
    if (address == MAP_FAILED) throw HostError("cannot map a file: " + errno_text());
    address_.reset(static_cast<char*>(address));
  }

  std::span<char> bytes() const { return {address_.get(), address_.get_deleter().size_bytes}; }

 private:
  struct Unmap {
    size_t size_bytes;
    void operator()(char* address) const { ::munmap(address, size_bytes); }
  };
  std::unique_ptr<char, Unmap> address_;
};

}  // namespace reprise
