#include "harness/store/images/erofs_to_tar.h"

#include <archive.h>
#include <sys/stat.h>

#include <climits>
#include <cstring>
#include <map>

#include "harness/store/images/archive_reader.h"
#include "harness/store/images/erofs_reader.h"

namespace reprise {
namespace {

using namespace erofs;

void add_attributes(archive_entry* member,
                    const std::map<std::string, std::string_view>& attributes) {
  for (const auto& [name, value] : attributes) {
    // The others would speak to the host's overlay or its security modules.
    if (name == "security.capability" ||
        (name.starts_with("user.") && !name.starts_with("user.overlay."))) {
      ::archive_entry_xattr_add_entry(member, name.c_str(), value.data(), value.size());
    }
  }
}

class Converter {
 public:
  Converter(const std::filesystem::path& image, int output, const Cancellation& cancellation)
      : cancellation_(cancellation),
        image_(image),
        tar_(::archive_write_new(), ::archive_write_free) {
    check(::archive_write_set_format_pax(tar_.get()));
    check(::archive_write_set_options(tar_.get(), "hdrcharset=BINARY,xattrheader=SCHILY"));
    check(::archive_write_open_fd(tar_.get(), output));
  }

  void convert() {
    add(".", image_.root_nid());
    check(::archive_write_close(tar_.get()));
  }

 private:
  void add(const std::string& path, uint64_t nid) {
    cancellation_.check();
    if (path.size() >= PATH_MAX) ErofsReader::damaged("a path is too long");
    const DiskInode inode = image_.inode(nid);
    const std::string_view content = image_.content(inode);
    const auto [first, is_new] = paths_.emplace(nid, path);
    if (!is_new && S_ISDIR(inode.mode)) ErofsReader::damaged("a folder has two names");
    if (is_new) content_bytes_ += content.size();
    if (content_bytes_ > image_.size_bytes()) ErofsReader::damaged("its files overlap");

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
    for (const auto& [name, child] : image_.entries(inode)) {
      add(std::string(path).append("/").append(name), child);
    }
  }

  std::unique_ptr<archive_entry, void (*)(archive_entry*)> describe(uint64_t nid,
                                                                    const DiskInode& inode) const {
    if (!S_ISDIR(inode.mode) && !S_ISREG(inode.mode) && !S_ISLNK(inode.mode) &&
        !S_ISFIFO(inode.mode)) {
      ErofsReader::damaged("it holds a device");
    }
    std::unique_ptr<archive_entry, void (*)(archive_entry*)> member(::archive_entry_new(),
                                                                    ::archive_entry_free);
    ::archive_entry_set_mode(member.get(), inode.mode);
    ::archive_entry_set_uid(member.get(), inode.uid);
    ::archive_entry_set_gid(member.get(), inode.gid);
    ::archive_entry_set_mtime(member.get(), inode.mtime_sec, inode.mtime_ns);
    add_attributes(member.get(), image_.attributes(nid));
    return member;
  }

  void check(int64_t status) const {
    if (status >= ARCHIVE_WARN) return;
    throw HostError("cannot unpack an image: " + archive_failure(tar_.get()));
  }

  const Cancellation& cancellation_;
  ErofsReader image_;
  std::unique_ptr<archive, int (*)(archive*)> tar_;
  std::map<uint64_t, std::string> paths_;  // the first of each inode
  uint64_t content_bytes_ = 0;
};

}  // namespace

void erofs_to_tar(const std::filesystem::path& image, int output_descriptor,
                  const Cancellation& cancellation) {
  Converter(image, output_descriptor, cancellation).convert();
}

}  // namespace reprise
