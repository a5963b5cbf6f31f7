#include "harness/store/images/erofs.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "harness/store/images/archive_reader.h"
#include "harness/store/images/erofs_layout.h"
#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

using namespace erofs;

template <typename Record>
std::string bytes_of(const Record& record) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Record)>>(record);
  return {bytes.begin(), bytes.end()};
}

uint8_t entry_type(mode_t mode) {
  constexpr uint8_t file = 1;
  constexpr uint8_t folder = 2;
  constexpr uint8_t fifo = 5;
  constexpr uint8_t link = 7;
  if (S_ISDIR(mode)) return folder;
  if (S_ISLNK(mode)) return link;
  return S_ISFIFO(mode) ? fifo : file;
}

std::string encode_attributes(const Inode& inode) {
  if (inode.attributes.empty()) return {};
  std::string bytes(attribute_header_bytes, '\0');
  for (const auto& [key, value] : inode.attributes) {
    const std::string name = key.substr(key.find('.') + 1);
    bytes += bytes_of(DiskAttribute{static_cast<uint8_t>(name.size()),
                                    key.starts_with("user.") ? user_prefix : security_prefix,
                                    static_cast<uint16_t>(value.size())});
    bytes.append(name).append(value);
    bytes.resize(round_up(bytes.size(), attribute_slot_bytes));
  }
  return bytes;
}

// Each block holds some entries and then their names, in the order of the names.
std::string encode_folder(const std::map<std::string, DiskEntry>& entries) {
  std::string bytes;
  for (auto first = entries.begin(); first != entries.end();) {
    auto end = first;
    size_t used_bytes = 0;
    for (; end != entries.end(); ++end) {
      used_bytes += sizeof(DiskEntry) + end->first.size();
      if (used_bytes > block_bytes) break;
    }
    bytes.resize(round_up(bytes.size(), block_bytes));
    const size_t table_bytes = std::distance(first, end) * sizeof(DiskEntry);
    std::string names;
    for (; first != end; ++first) {
      DiskEntry entry = first->second;
      entry.name_offset = table_bytes + names.size();
      bytes += bytes_of(entry);
      names += first->first;
    }
    bytes += names;
  }
  return bytes;
}

class Writer {
 public:
  Writer(const FileTree& tree, const std::filesystem::path& image)
      : tree_(tree),
        places_(tree.inodes.size()),
        file_(open_file(image, O_WRONLY | O_CREAT | O_TRUNC)) {}

  void write(const Cancellation& cancellation) {
    place_inodes();
    for (const size_t inode : reachable_) write_inode(inode);
    for (size_t layer = 0; layer < tree_.layers.size(); ++layer) copy_content(layer, cancellation);
    const Superblock superblock{.root_nid = static_cast<uint16_t>(entry_for(FileTree::root).nid),
                                .inode_count = reachable_.size(),
                                .block_count = static_cast<uint32_t>(end_ / block_bytes)};
    write_at(superblock_offset, bytes_of(superblock));
    checked(::ftruncate(file_.get(), static_cast<off_t>(round_up(end_, pmem_alignment_bytes))),
            "write an image");
  }

 private:
  struct Place {
    uint64_t offset = 0;
    uint32_t link_count = 0;
    size_t parent = FileTree::root;
  };

  void place_inodes() {
    reachable_ = {FileTree::root};
    places_[FileTree::root].link_count = 1;
    for (size_t next = 0; next < reachable_.size(); ++next) {
      const size_t index = reachable_[next];
      const Inode& inode = tree_.inodes[index];
      places_[index].offset = end_;
      end_ += round_up(sizeof(DiskInode) + encode_attributes(inode).size(), sizeof(DiskInode));
      if (S_ISDIR(inode.mode)) ++places_[index].link_count;  // its own "."
      for (const auto& [name, child] : inode.children) {
        if (places_[child.inode].link_count++ == 0) reachable_.push_back(child.inode);
        places_[child.inode].parent = index;
        if (S_ISDIR(tree_.inodes[child.inode].mode)) ++places_[index].link_count;  // its ".."
      }
    }
    end_ = round_up(end_, block_bytes);
  }

  DiskEntry entry_for(size_t inode) const {
    return {.nid = places_[inode].offset / inode_slot_bytes,
            .type = entry_type(tree_.inodes[inode].mode)};
  }

  std::string listing(size_t folder) const {
    std::map<std::string, DiskEntry> entries{{".", entry_for(folder)},
                                             {"..", entry_for(places_[folder].parent)}};
    for (const auto& [name, child] : tree_.inodes[folder].children) {
      entries.emplace(name, entry_for(child.inode));
    }
    return encode_folder(entries);
  }

  void write_inode(size_t index) {
    const Inode& inode = tree_.inodes[index];
    const std::string own_content = S_ISDIR(inode.mode) ? listing(index) : inode.target;
    const std::string attributes = encode_attributes(inode);
    DiskInode record{.mode = static_cast<uint16_t>(inode.mode),
                     .size_bytes = S_ISREG(inode.mode) ? inode.size_bytes : own_content.size(),
                     .number = ++inodes_written_,
                     .uid = inode.uid,
                     .gid = inode.gid,
                     .mtime_sec = inode.mtime.tv_sec,
                     .mtime_ns = static_cast<uint32_t>(inode.mtime.tv_nsec),
                     .link_count = places_[index].link_count};
    if (!attributes.empty()) {
      record.attribute_slots =
          1 + ((attributes.size() - attribute_header_bytes) / attribute_slot_bytes);
    }
    if (record.size_bytes > 0) {
      record.first_block = end_ / block_bytes;
      if (S_ISREG(inode.mode)) content_offsets_.emplace(inode.content, end_);
      write_at(end_, own_content);
      end_ += round_up(record.size_bytes, block_bytes);
    }
    write_at(places_[index].offset, bytes_of(record) + attributes);
  }

  void copy_content(size_t layer, const Cancellation& cancellation) {
    ArchiveReader reader = ArchiveReader::tar(tree_.layers[layer], cancellation);
    for (size_t member = 0; reader.next() != nullptr; ++member) {
      const auto wanted = content_offsets_.find({layer, member});
      if (wanted == content_offsets_.end()) continue;
      uint64_t offset = wanted->second;
      reader.read([&](std::string_view chunk) {
        write_at(offset, chunk);
        offset += chunk.size();
      });
    }
  }

  void write_at(uint64_t offset, std::string_view bytes) {
    checked(::lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET), "write an image");
    write_all(file_.get(), bytes);
  }

  const FileTree& tree_;
  std::vector<Place> places_;
  std::vector<size_t> reachable_;
  std::map<LayerMember, uint64_t> content_offsets_;
  uint64_t end_ = block_bytes;
  uint32_t inodes_written_ = 0;
  Descriptor file_;
};

}  // namespace

void write_erofs(const FileTree& tree, const std::filesystem::path& image,
                 const Cancellation& cancellation) {
  Writer(tree, image).write(cancellation);
}

}  // namespace reprise
