// Checkpoints on disk. Each is the difference from an earlier one, its base:
//
//   32 bytes   the base's key, or zeros for the machine that the episode started with
//   records    each a page's number (8 bytes), a size (4 bytes) and a zstd frame of that size
//
// The last record has the number 2^64 - 1, and the rest of the machine's state. Pages are
// compressed one by one, so that restoring never unpacks one that a later checkpoint replaces.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "harness/machine/sandbox.h"
#include "recorder/codec/compression.h"
#include "recorder/system/descriptor.h"

namespace reprise {

// Part of every key, so that checkpoints of another format are never found.
inline constexpr std::string_view checkpoint_format = "reprise checkpoint 1";

class CheckpointWriter {
 public:
  CheckpointWriter(const std::filesystem::path& path, const Sha256& base);

  // A failure to write waits for `finish`, so that the machine can give all its pages.
  void add_page(uint64_t number, std::string_view page);

  // Returns whether the file is whole.
  bool finish(std::string_view state);

 private:
  void flush();

  Descriptor file_;
  Compressor compressor_;
  std::string buffer_;
};

using FindCheckpoint = std::function<std::optional<std::filesystem::path>(const Sha256& key)>;

// Joins a checkpoint and all its bases. Here or while it gives its pages, it throws DamagedData, or
// HostError for a file that has gone.
SavedMachine read_checkpoint(const Sha256& key, const FindCheckpoint& find);

}  // namespace reprise
