// zstd frames.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;

namespace reprise {

class Compressor {
 public:
  Compressor();

  // What the bytes share with `prefix` takes almost no room. To decompress takes the same prefix.
  std::string compress(std::string_view bytes, std::string_view prefix = {});

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
};

// Throws DamagedData, also if the frame holds more than `max_bytes`.
std::string decompress(std::string_view frame, uint64_t max_bytes, std::string_view prefix = {});

}  // namespace reprise
