// Reads the fields of a structure that was captured from the guest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "recorder/decoder/signature.h"

namespace reprise {

// What lies past the end of the bytes reads as zero, as it does to the kernel in a structure that
// has grown since the program was compiled.
class Fields {
 public:
  Fields(std::string_view bytes, Abi abi) : bytes_(bytes), abi_(abi) {}

  template <typename Number>
  Number at(size_t offset_bytes) const {
    Number value = 0;
    const std::string_view field = from(offset_bytes).substr(0, sizeof value);
    std::ranges::copy(field, reinterpret_cast<char*>(&value));
    return value;
  }

  uint64_t word(size_t index) const {
    const size_t offset_bytes = index * word_bytes(abi_);
    return abi_ == Abi::i386 ? at<uint32_t>(offset_bytes) : at<uint64_t>(offset_bytes);
  }

  std::string_view from(size_t offset_bytes) const {
    return bytes_.substr(std::min(offset_bytes, bytes_.size()));
  }

  Abi abi() const { return abi_; }

 private:
  std::string_view bytes_;
  Abi abi_;
};

constexpr int64_t signed_word(uint64_t word, Abi abi) {
  return abi == Abi::i386 ? static_cast<int32_t>(word) : static_cast<int64_t>(word);
}

}  // namespace reprise
