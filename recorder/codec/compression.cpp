#include "recorder/codec/compression.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <bit>

#include "recorder/system/errors.h"

namespace reprise {

Compressor::Compressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  // With a checksum, damage shows in whatever reads a frame, and not only in `verify`.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

std::string Compressor::compress(std::string_view bytes, std::string_view prefix) {
  // To find all of a prefix, zstd needs a window that spans it, and its search for far matches.
  constexpr int min_window_log = 17;
  const int window_log =
      std::max<int>(min_window_log, std::bit_width(prefix.size() + bytes.size()));
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, prefix.empty() ? 0 : window_log);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_enableLongDistanceMatching, prefix.empty() ? 0 : 1);
  ZSTD_CCtx_refPrefix(context_.get(), prefix.data(), prefix.size());
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context_.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw HostError(fmt::format("zstd: {}", ZSTD_getErrorName(size)));
  frame.resize(size);
  return frame;
}

std::string decompress(std::string_view frame, uint64_t max_bytes, std::string_view prefix) {
  const uint64_t size_bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size_bytes >= ZSTD_CONTENTSIZE_ERROR) throw DamagedData("it is not a zstd frame");
  if (size_bytes > max_bytes) {
    throw DamagedData(
        fmt::format("it claims {} bytes, past the limit of {}", size_bytes, max_bytes));
  }
  std::string bytes(size_bytes, '\0');
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_refPrefix(context.get(), prefix.data(), prefix.size());
  const size_t status =
      ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (ZSTD_isError(status) != 0) {
    throw DamagedData(fmt::format("zstd: {}", ZSTD_getErrorName(status)));
  }
  return bytes;
}

}  // namespace reprise
