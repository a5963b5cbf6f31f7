// Reads an image's root where it lies. It has the layout of erofs.h, and may come from anyone.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "harness/store/images/erofs_layout.h"
#include "recorder/system/mapping.h"

namespace reprise {

// Each function throws DamagedData. What they return is valid as long as the reader.
class ErofsReader {
 public:
  explicit ErofsReader(const std::filesystem::path& image);

  uint64_t size_bytes() const { return mapping_.bytes().size(); }
  uint64_t root_nid() const;
  erofs::DiskInode inode(uint64_t nid) const;

  // A file's bytes or a link's target.
  std::string_view content(const erofs::DiskInode& inode) const;

  // A folder's names, with their nids.
  std::map<std::string, uint64_t> entries(const erofs::DiskInode& folder) const;

  // Extended attributes, by their full names.
  std::map<std::string, std::string_view> attributes(uint64_t nid) const;

  // What is at an absolute path. No link is followed.
  std::optional<erofs::DiskInode> find(std::string_view path) const;

  [[noreturn]] static void damaged(const std::string& cause);

 private:
  std::string_view bytes() const { return {mapping_.bytes().data(), size_bytes()}; }

  Mapping mapping_;
  mutable std::map<uint64_t, std::map<std::string, uint64_t>> searched_folders_;  // by nid
};

}  // namespace reprise
