// The structures of EROFS, as far as the layout in erofs.h has them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "recorder/system/units.h"

namespace reprise::erofs {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint8_t block_bits = 12;
inline constexpr uint64_t block_bytes = uint64_t{1} << block_bits;
inline constexpr uint64_t superblock_offset = 1024;
inline constexpr uint64_t inode_slot_bytes =
    32;  // an inode is known by its offset in these, its "nid"
inline constexpr uint64_t pmem_alignment_bytes = 2 * mib;

struct Superblock {
  uint32_t magic = 0xe0f5e1e2;
  uint32_t checksum = 0;
  uint32_t compatible_features = 0;
  uint8_t block_size_bits = block_bits;
  uint8_t extension_slots = 0;
  uint16_t root_nid = 0;
  uint64_t inode_count = 0;
  std::array<uint32_t, 3> build_time{};
  uint32_t block_count = 0;
  std::array<char, 88> unused{};
};
static_assert(sizeof(Superblock) == 128);

struct DiskInode {
  uint16_t format = 1;  // extended, with its content in consecutive blocks
  uint16_t attribute_slots = 0;
  uint16_t mode = 0;
  uint16_t reserved = 0;
  uint64_t size_bytes = 0;
  uint32_t first_block = 0;
  uint32_t number = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;
  int64_t mtime_sec = 0;
  uint32_t mtime_ns = 0;
  uint32_t link_count = 0;
  std::array<char, 16> unused{};
};
static_assert(sizeof(DiskInode) == 64);

struct [[gnu::packed]] DiskEntry {
  uint64_t nid = 0;
  uint16_t name_offset = 0;
  uint8_t type = 0;
  uint8_t reserved = 0;
};
static_assert(sizeof(DiskEntry) == 12);

struct DiskAttribute {
  uint8_t name_bytes = 0;
  uint8_t prefix = 0;
  uint16_t value_bytes = 0;
};

inline constexpr size_t attribute_header_bytes = 12;
inline constexpr size_t attribute_slot_bytes = 4;
inline constexpr uint8_t user_prefix = 1;
inline constexpr uint8_t security_prefix = 6;

}  // namespace reprise::erofs
