#include "harness/store/images/file_tree.h"

#include <fmt/format.h>

#include <climits>
#include <deque>

#include "harness/store/images/archive_reader.h"
#include "recorder/codec/text.h"
#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view whiteout_prefix = ".wh.";
constexpr std::string_view opaque_whiteout = ".wh..wh..opq";

constexpr size_t max_inodes = 5'000'000;
constexpr size_t max_attribute_bytes = 32 * kib;  // of one file
constexpr int max_links_followed = 40;            // as in Linux

// The names in a path, without the empty ones and ".".
std::deque<std::string> names_in(const fs::path& path) {
  std::deque<std::string> names;
  for (const fs::path& name : path.relative_path()) {
    if (name.native().size() > NAME_MAX) throw DamagedData("a name is longer than 255 bytes");
    if (!name.empty() && name != ".") names.push_back(name);
  }
  return names;
}

// As if the image were the root, above which ".." cannot climb.
std::deque<std::string> names_from_root(std::string_view path) {
  if (path.size() >= PATH_MAX) throw DamagedData("the path is longer than 4095 bytes");
  return names_in(("/" / fs::path(path)).lexically_normal());
}

// The others either describe the host that built the image or would steer the guest's overlay.
std::map<std::string, std::string> attributes_of(archive_entry* member) {
  std::map<std::string, std::string> attributes;
  size_t total_bytes = 0;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  archive_entry_xattr_reset(member);
  while (archive_entry_xattr_next(member, &name, &value, &size) == 0) {
    const std::string key = name;
    if (key != "security.capability" && !key.starts_with("user.")) continue;
    total_bytes += key.size() + size;
    if (key.size() > XATTR_NAME_MAX || total_bytes > max_attribute_bytes) {
      throw DamagedData("its extended attributes are too large");
    }
    attributes[key].assign(static_cast<const char*>(value), size);
  }
  return attributes;
}

Inode inode_of(archive_entry* member, LayerMember place) {
  Inode inode{.mode = archive_entry_mode(member),
              .uid = static_cast<uint32_t>(archive_entry_uid(member)),
              .gid = static_cast<uint32_t>(archive_entry_gid(member)),
              .mtime = {archive_entry_mtime(member), archive_entry_mtime_nsec(member)},
              .attributes = attributes_of(member)};
  if (S_ISREG(inode.mode)) {
    inode.size_bytes = archive_entry_size(member);
    inode.content = place;
  } else if (S_ISLNK(inode.mode)) {
    const char* target = archive_entry_symlink(member);
    inode.target = target != nullptr ? target : "";
    if (inode.target.empty() || inode.target.size() >= PATH_MAX) {
      throw DamagedData("the link's target is empty or too long");
    }
    inode.mode = S_IFLNK | 0777;
  }
  return inode;
}

class Merger {
 public:
  explicit Merger(std::vector<Inode>& inodes) : inodes_(inodes) {}

  void apply(archive_entry* member, LayerMember place) {
    layer_ = place.layer;
    std::deque<std::string> names = names_from_root(path_of(member));
    if (names.empty()) {
      if (archive_entry_filetype(member) == AE_IFDIR) {
        update_folder(FileTree::root, inode_of(member, place));
      }
      return;
    }
    const std::string name = names.back();
    names.pop_back();
    const size_t folder = reach_folder(std::move(names));

    if (name == opaque_whiteout) {
      drop_lower_layers(folder);
    } else if (name.starts_with(whiteout_prefix)) {
      white_out(folder, name.substr(whiteout_prefix.size()));
    } else if (const char* original = archive_entry_hardlink(member)) {
      const size_t linked = find_linked(original);
      inodes_[folder].children[name] = {linked, layer_};
    } else {
      put(folder, name, inode_of(member, place));
    }
  }

 private:
  size_t add(Inode inode) {
    if (inodes_.size() >= max_inodes) throw DamagedData("the image has over 5,000,000 files");
    content_bytes_ += inode.size_bytes;
    if (content_bytes_ > max_image_bytes) throw DamagedData("the image is larger than 128 GiB");
    inodes_.push_back(std::move(inode));
    return inodes_.size() - 1;
  }

  // Follows symbolic links, and makes the folders that a layer only implies.
  size_t reach_folder(std::deque<std::string> names) {
    std::vector<size_t> trail{FileTree::root};
    int links_followed = 0;
    while (!names.empty()) {
      const std::string name = std::move(names.front());
      names.pop_front();
      if (name == "..") {
        if (trail.size() > 1) trail.pop_back();
        continue;
      }
      if (!inodes_[trail.back()].children.contains(name)) put(trail.back(), name, Inode{});
      Inode::Child& child = inodes_[trail.back()].children.at(name);
      const Inode& inode = inodes_[child.inode];
      if (S_ISDIR(inode.mode)) {
        child.layer = layer_;
        trail.push_back(child.inode);
      } else if (S_ISLNK(inode.mode)) {
        if (++links_followed > max_links_followed) throw DamagedData("its links form a loop");
        if (inode.target.starts_with('/')) trail.resize(1);
        const std::deque<std::string> detour = names_in(inode.target);
        names.insert(names.begin(), detour.begin(), detour.end());
      } else {
        throw DamagedData(printable_line(name) + " is not a folder");
      }
    }
    return trail.back();
  }

  size_t find_linked(std::string_view path) {
    std::deque<std::string> names = names_from_root(path);
    if (!names.empty()) {
      const std::string name = names.back();
      names.pop_back();
      const size_t folder = reach_folder(std::move(names));
      const auto found = inodes_[folder].children.find(name);
      if (found != inodes_[folder].children.end() && !S_ISDIR(inodes_[found->second.inode].mode)) {
        return found->second.inode;
      }
    }
    throw DamagedData("it is a hard link to " + printable_line(path) + ", which is not a file");
  }

  void put(size_t folder, const std::string& name, Inode inode) {
    const auto old = inodes_[folder].children.find(name);
    if (S_ISDIR(inode.mode) && old != inodes_[folder].children.end() &&
        S_ISDIR(inodes_[old->second.inode].mode)) {
      old->second.layer = layer_;
      update_folder(old->second.inode, std::move(inode));
    } else if (S_ISCHR(inode.mode) || S_ISBLK(inode.mode)) {
      inodes_[folder].children.erase(name);
    } else {
      const size_t added = add(std::move(inode));
      inodes_[folder].children[name] = {added, layer_};
    }
  }

  void update_folder(size_t folder, Inode update) {
    update.children = std::move(inodes_[folder].children);
    inodes_[folder] = std::move(update);
  }

  // A whiteout hides only what lower layers hold, wherever it stands in its own.
  void white_out(size_t folder, const std::string& name) {
    const auto found = inodes_[folder].children.find(name);
    if (found == inodes_[folder].children.end()) return;
    if (found->second.layer < layer_) {
      inodes_[folder].children.erase(found);
    } else {
      drop_lower_layers(found->second.inode);
    }
  }

  void drop_lower_layers(size_t folder) {
    std::vector<size_t> pending{folder};
    while (!pending.empty()) {
      auto& children = inodes_[pending.back()].children;
      pending.pop_back();
      std::erase_if(children, [this](const auto& child) { return child.second.layer < layer_; });
      for (const auto& [name, child] : children) pending.push_back(child.inode);
    }
  }

  std::vector<Inode>& inodes_;
  size_t layer_ = 0;
  uint64_t content_bytes_ = 0;
};

}  // namespace

FileTree merge_layers(const std::vector<fs::path>& layers, const Cancellation& cancellation) {
  FileTree tree{.layers = layers, .inodes = {Inode{}}};
  Merger merger(tree.inodes);
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    ArchiveReader reader = ArchiveReader::tar(layers[layer], cancellation);
    for (size_t index = 0; archive_entry* member = reader.next(); ++index) {
      try {
        merger.apply(member, {layer, index});
      } catch (const DamagedData& error) {
        throw DamagedData(fmt::format("layer {}, {}: {}", layer + 1,
                                      printable_line(path_of(member), 200), error.what()));
      }
    }
  }
  return tree;
}

}  // namespace reprise
