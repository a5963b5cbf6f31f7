#include "replay/inspect/bundle.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <set>

#include "recorder/codec/message.h"
#include "recorder/codec/text.h"
#include "recorder/model/names.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/trace/destination.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

bool is_path(std::string_view text) {
  return !text.empty() && text.size() < PATH_MAX && text.find('\0') == std::string_view::npos;
}

bool is_plain_relative_path(const std::string& text) {
  const std::string enclosed = "/" + text + "/";
  return is_path(text) && std::ranges::none_of(std::array{"//", "/./", "/../"}, [&](auto part) {
           return enclosed.find(part) != std::string::npos;
         });
}

// It may climb through its own folders and then descend. Climbing after that could follow another
// link, and so end up anywhere.
bool stays_inside(const fs::path& link, const std::string& target) {
  if (link.empty() || !is_path(target) || target.starts_with('/')) return false;
  auto height = std::distance(link.begin(), link.end()) - 1;
  for (const fs::path& part : fs::path(target)) {
    if (part == "..") {
      if (--height < 0) return false;
    } else if (part != ".") {
      height = 0;
    }
  }
  return true;
}

fs::path place_of(const fs::path& target, const std::string& path) {
  return path.empty() ? target : target / path;
}

}  // namespace

Bundle::Bundle(std::string_view pieces) {
  Entry* last = nullptr;
  do {
    read_message<wire::Piece>(take_message(pieces), [&](wire::Piece::Reader piece) {
      if (piece.getMode() != 0) {
        last = &add(as_string(piece.getPath()), {piece.getMode(), piece.getModifiedSeconds()});
      }
      if (last == nullptr) throw DamagedData("the guest sent content without a file");
      last->content += as_view(piece.getBytes());
    });
  } while (!pieces.empty());
  set_aside_unsafe_entries();
}

Bundle::Entry& Bundle::add(const std::string& path, Entry entry) {
  if (entries_.size() == max_bundle_entries) {
    throw InputError(fmt::format("there are more than {} files to copy", max_bundle_entries));
  }
  const auto parent = entries_.find(fs::path(path).parent_path());
  const bool in_folder = parent != entries_.end() && S_ISDIR(parent->second.mode);
  const bool sound = entries_.empty() ? path.empty() : in_folder && is_plain_relative_path(path);
  if (!sound || entries_.contains(path)) {
    throw DamagedData(fmt::format("the guest sent a path that has no place in the copy: '{}'",
                                  printable_line(path, 200)));
  }
  return entries_[path] = std::move(entry);
}

void Bundle::set_aside_unsafe_entries() {
  std::erase_if(entries_, [&](const auto& item) {
    const auto& [path, entry] = item;
    if (S_ISDIR(entry.mode) || S_ISREG(entry.mode)) return false;
    if (S_ISLNK(entry.mode) && stays_inside(path, entry.content)) return false;
    skipped_.push_back({path, S_ISLNK(entry.mode)
                                  ? fmt::format("it is a link to {}, outside the copy",
                                                printable_line(entry.content, 200))
                                  : fmt::format("it is a {}", file_type_name(entry.mode))});
    return true;
  });
}

bool Bundle::is_folder() const {
  return !empty() && S_ISDIR(entries_.begin()->second.mode);
}

size_t Bundle::file_count() const {
  return std::ranges::count_if(entries_, [](auto& item) { return !S_ISDIR(item.second.mode); });
}

uint64_t Bundle::size_bytes() const {
  uint64_t total = 0;
  for (const auto& [path, entry] : entries_)
    total += S_ISREG(entry.mode) ? entry.content.size() : 0;
  return total;
}

void Bundle::check_room(const fs::path& target, bool force) const {
  std::set<fs::path> shared_folders;
  for (const auto& [path, entry] : entries_) {
    if (!path.empty() && !shared_folders.contains(fs::path(path).parent_path())) continue;
    const fs::path place = place_of(target, path);
    const fs::file_status there = fs::symlink_status(place);
    const std::string name = printable_line(place.string());
    if (fs::is_regular_file(there)) refuse_live_trace(place);
    if (fs::is_directory(there)) {
      if (!S_ISDIR(entry.mode)) throw InputError(name + " is a folder, which no file replaces");
      shared_folders.insert(path);
    } else if (fs::exists(there) && !fs::is_regular_file(there) && !fs::is_symlink(there)) {
      throw InputError(name + " exists, and is not a file");
    } else if (fs::exists(there) && !force) {
      throw InputError(name + " exists; --force replaces it");
    }
  }
}

// Every folder on the way to an entry is an earlier entry, and so is found or made to be no link.
void Bundle::add_to(WholeFiles& files, const fs::path& target) const {
  for (const auto& [path, entry] : entries_) {
    const fs::path place = place_of(target, path);
    const mode_t permissions = entry.mode & ACCESSPERMS;
    if (S_ISDIR(entry.mode)) {
      files.add_folder(place, permissions | S_IRWXU);
    } else if (S_ISLNK(entry.mode)) {
      files.add_link(place, entry.content);
    } else {
      DraftFile& file = files.add_file(place, permissions | S_IRUSR | S_IWUSR);
      file.write(entry.content);
      const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {entry.modified_seconds, 0}}};
      ::futimens(file.descriptor(), times.data());
    }
  }
}

void Bundle::write(const fs::path& target, bool force) const {
  check_room(target, force);
  WholeFiles files;
  add_to(files, target);
  files.commit();
}

}  // namespace reprise
