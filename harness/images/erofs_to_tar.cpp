#include "harness/images/erofs_to_tar.h"

#include <archive.h>
#include <fcntl.h>

#include <climits>
#include <cstring>
#include <map>

#include "harness/host/interrupt.h"
#include "harness/images/archive_reader.h"
#include "harness/images/erofs_layout.h"
#include "recorder/system/descriptor.h"
#include "recorder/system/mapping.h"

namespace reprise {
namespace {

using namespace erofs;

[[noreturn]] void damaged(const std::string& cause) {
  throw DamagedData("the image's file system is damaged: " + cause);
}

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size_bytes) {
  if (offset > bytes.size() || size_bytes > bytes.size() - offset)
    damaged("a part lies outside it");
  return bytes.substr(offset, size_bytes);
}

template <typename Record>
Record record_at(std::string_view bytes, uint64_t offset) {
  Record record;
  slice(bytes, offset, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

// Names to nids.
std::map<std::string, uint64_t> decode_folder(std::string_view bytes) {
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

void add_attributes(archive_entry* member, std::string_view bytes) {
  for (size_t offset = attribute_header_bytes; offset < bytes.size();) {
    const auto attribute = record_at<DiskAttribute>(bytes, offset);
    const std::string_view text = slice(bytes, offset + sizeof attribute,
                                        size_t{attribute.name_bytes} + attribute.value_bytes);
    const std::string name = (attribute.prefix == user_prefix ? "user." : "security.") +
                             std::string(text.substr(0, attribute.name_bytes));
    // The others would speak to the host's overlay or its security modules.
    if (name == "security.capability" ||
        (name.starts_with("user.") && !name.starts_with("user.overlay."))) {
      ::archive_entry_xattr_add_entry(member, name.c_str(), text.data() + attribute.name_bytes,
                                      attribute.value_bytes);
    }
    offset += round_up(sizeof attribute + text.size(), attribute_slot_bytes);
  }
}

class Converter {
 public:
  Converter(std::string_view image, int output)
      : image_(image), tar_(::archive_write_new(), ::archive_write_free) {
    check(::archive_write_set_format_pax(tar_.get()));
    check(::archive_write_set_options(tar_.get(), "hdrcharset=BINARY,xattrheader=SCHILY"));
    check(::archive_write_open_fd(tar_.get(), output));
  }

  void convert() {
    const auto superblock = record_at<Superblock>(image_, superblock_offset);
    if (superblock.magic != Superblock{}.magic) damaged("it is not EROFS");
    add(".", superblock.root_nid);
    check(::archive_write_close(tar_.get()));
  }

 private:
  void add(const std::string& path, uint64_t nid) {
    if (interrupt_signal() != 0) throw Interrupted();
    if (path.size() >= PATH_MAX) damaged("a path is too long");
    const auto inode = record_at<DiskInode>(image_, nid * inode_slot_bytes);
    const std::string_view content =
        slice(image_, inode.first_block * block_bytes, inode.size_bytes);
    const auto [first, is_new] = paths_.emplace(nid, path);
    if (!is_new && S_ISDIR(inode.mode)) damaged("a folder has two names");
    if (is_new) content_bytes_ += content.size();
    if (content_bytes_ > image_.size()) damaged("its files overlap");

    const auto member = describe(nid, inode);
    ::archive_entry_copy_pathname(member.get(), path.c_str());
    if (!is_new) {
      ::archive_entry_copy_hardlink(member.get(), first->second.c_str());
    } else if (S_ISLNK(inode.mode)) {
      ::archive_entry_copy_symlink(member.get(), std::string(content).c_str());
    } else if (S_ISREG(inode.mode)) {
      ::archive_entry_set_size(member.get(), static_cast<int64_t>(content.size()));
    }
    check(::archive_write_header(tar_.get(), member.get()));
    if (is_new && S_ISREG(inode.mode)) {
      check(::archive_write_data(tar_.get(), content.data(), content.size()));
    }
    if (!S_ISDIR(inode.mode)) return;
    for (const auto& [name, child] : decode_folder(content)) {
      add(std::string(path).append("/").append(name), child);
    }
  }

  std::unique_ptr<archive_entry, void (*)(archive_entry*)> describe(uint64_t nid,
                                                                    const DiskInode& inode) const {
    if (!S_ISDIR(inode.mode) && !S_ISREG(inode.mode) && !S_ISLNK(inode.mode) &&
        !S_ISFIFO(inode.mode)) {
      damaged("it holds a device");
    }
    std::unique_ptr<archive_entry, void (*)(archive_entry*)> member(::archive_entry_new(),
                                                                    ::archive_entry_free);
    ::archive_entry_set_mode(member.get(), inode.mode);
    ::archive_entry_set_uid(member.get(), inode.uid);
    ::archive_entry_set_gid(member.get(), inode.gid);
    ::archive_entry_set_mtime(member.get(), inode.mtime_sec, inode.mtime_ns);
    if (inode.attribute_slots != 0) {
      add_attributes(member.get(), slice(image_, (nid * inode_slot_bytes) + sizeof inode,
                                         attribute_header_bytes +
                                             (attribute_slot_bytes * (inode.attribute_slots - 1))));
    }
    return member;
  }

  void check(int64_t status) const {
    if (status >= ARCHIVE_WARN) return;
    throw HostError("cannot unpack an image: " + archive_failure(tar_.get()));
  }

  std::string_view image_;
  std::unique_ptr<archive, int (*)(archive*)> tar_;
  std::map<uint64_t, std::string> paths_;  // the first of each inode
  uint64_t content_bytes_ = 0;
};

}  // namespace

void erofs_to_tar(const std::filesystem::path& image, int output_descriptor) {
  const Mapping mapping(open_file(image, O_RDONLY).get(), std::filesystem::file_size(image),
                        PROT_READ, MAP_PRIVATE);
  Converter({mapping.bytes().data(), mapping.bytes().size()}, output_descriptor).convert();
}

}  // namespace reprise
