#include "harness/store/images/erofs_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <ranges>

#include "recorder/system/descriptor.h"

namespace reprise {
namespace {

using namespace erofs;

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size_bytes) {
  if (offset > bytes.size() || size_bytes > bytes.size() - offset)
    ErofsReader::damaged("a part lies outside it");
  return bytes.substr(offset, size_bytes);
}

template <typename Record>
Record record_at(std::string_view bytes, uint64_t offset) {
  Record record;
  slice(bytes, offset, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

}  // namespace

ErofsReader::ErofsReader(const std::filesystem::path& image)
    : mapping_(open_file(image, O_RDONLY).get(), std::filesystem::file_size(image), PROT_READ,
               MAP_PRIVATE) {}

void ErofsReader::damaged(const std::string& cause) {
  throw DamagedData("the image's file system is damaged: " + cause);
}

uint64_t ErofsReader::root_nid() const {
  const auto superblock = record_at<Superblock>(bytes(), superblock_offset);
  if (superblock.magic != Superblock{}.magic) damaged("it is not EROFS");
  return superblock.root_nid;
}

DiskInode ErofsReader::inode(uint64_t nid) const {
  return record_at<DiskInode>(bytes(), nid * inode_slot_bytes);
}

std::string_view ErofsReader::content(const DiskInode& inode) const {
  return slice(bytes(), inode.first_block * block_bytes, inode.size_bytes);
}

std::map<std::string, uint64_t> ErofsReader::entries(const DiskInode& folder) const {
  const std::string_view bytes = content(folder);
  std::map<std::string, uint64_t> entries;
  for (size_t start = 0; start < bytes.size(); start += block_bytes) {
    const std::string_view block = bytes.substr(start, block_bytes);
    size_t name_end = block.size();
    for (size_t i = record_at<DiskEntry>(block, 0).name_offset / sizeof(DiskEntry); i-- > 0;) {
      const auto entry = record_at<DiskEntry>(block, i * sizeof(DiskEntry));
      std::string_view name = slice(block, entry.name_offset, name_end - entry.name_offset);
      name = name.substr(0, name.find('\0'));
      name_end = entry.name_offset;
      if (name.empty() || name.find('/') != std::string_view::npos) damaged("a name is not one");
      if (name != "." && name != "..") entries.emplace(name, uint64_t{entry.nid});
    }
  }
  return entries;
}

std::map<std::string, std::string_view> ErofsReader::attributes(uint64_t nid) const {
  std::map<std::string, std::string_view> found;
  const uint16_t slots = inode(nid).attribute_slots;
  if (slots == 0) return found;
  const std::string_view area =
      slice(bytes(), (nid * inode_slot_bytes) + sizeof(DiskInode),
            attribute_header_bytes + (attribute_slot_bytes * (slots - 1)));
  for (size_t offset = attribute_header_bytes; offset < area.size();) {
    const auto attribute = record_at<DiskAttribute>(area, offset);
    const std::string_view text = slice(area, offset + sizeof attribute,
                                        size_t{attribute.name_bytes} + attribute.value_bytes);
    found[(attribute.prefix == user_prefix ? "user." : "security.") +
          std::string(text.substr(0, attribute.name_bytes))] = text.substr(attribute.name_bytes);
    offset += round_up(sizeof attribute + text.size(), attribute_slot_bytes);
  }
  return found;
}

std::optional<DiskInode> ErofsReader::find(std::string_view path) const {
  uint64_t nid = root_nid();
  // Name by name, so that a long path that leaves the image early costs little.
  for (const auto name : std::views::split(path, '/')) {
    if (name.empty()) continue;
    const DiskInode folder = inode(nid);
    if (!S_ISDIR(folder.mode)) return std::nullopt;
    const auto [names, is_new] = searched_folders_.try_emplace(nid);
    if (is_new) names->second = entries(folder);
    const auto child = names->second.find(std::string(name.begin(), name.end()));
    if (child == names->second.end()) return std::nullopt;
    nid = child->second;
  }
  return inode(nid);
}

}  // namespace reprise
