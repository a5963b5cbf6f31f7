#include "harness/guest/changes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <set>
#include <utility>

#include "harness/guest/contents.h"

namespace reprise::guest {
namespace {

constexpr size_t max_changes = 100'000;
constexpr size_t max_path_bytes_in_all = 16 * mib;

struct Version : Stamp {
  bool in_upper;
};

// A path as one look shows it.
struct Side {
  const LayerEntry* upper = nullptr;
  bool lower_shows = false;  // no folder above hides the lower layer

  std::optional<Version> version(const std::optional<Stamp>& lower) const {
    if (upper != nullptr && !upper->whiteout) return Version{upper->stamp, true};
    if (upper == nullptr && lower_shows && lower) return Version{*lower, false};
    return std::nullopt;
  }

  bool shows_lower_children(const std::optional<Stamp>& lower) const {
    const bool merges = upper == nullptr || (S_ISDIR(upper->stamp.mode) && !upper->opaque);
    return lower_shows && lower && S_ISDIR(lower->mode) && merges;
  }

  bool same_as(const Side& other) const {
    return upper != nullptr && other.upper != nullptr && lower_shows == other.lower_shows &&
           *upper == *other.upper;
  }

  const LayerEntry* child(const std::string& name) const {
    if (upper == nullptr) return nullptr;
    const auto found = upper->children.find(name);
    return found == upper->children.end() ? nullptr : &found->second;
  }
};

class Comparison {
 public:
  Comparison(const Layers& layers, ChangeList& changes)
      : lower_(layers.lower.get()), upper_(layers.upper.get()), changes_(changes) {}

  void compare(const std::string& path, Side before, Side after) {
    if (before.same_as(after)) return;
    std::optional<Stamp> lower;
    if (before.lower_shows || after.lower_shows) lower = stamp_of(lower_, "." + path);
    compare_versions(path, before.version(lower), after.version(lower));

    const bool lower_before = before.shows_lower_children(lower);
    const bool lower_after = after.shows_lower_children(lower);
    std::set<std::string> names;
    for (const LayerEntry* entry : {before.upper, after.upper}) {
      if (entry == nullptr) continue;
      for (const auto& [name, child] : entry->children) names.insert(name);
    }
    if (lower_before != lower_after) {
      for (std::string& name : names_in(lower_, "." + path)) names.insert(std::move(name));
    }
    for (const std::string& name : names) {
      compare(std::string(path).append("/").append(name), {before.child(name), lower_before},
              {after.child(name), lower_after});
    }
  }

 private:
  void compare_versions(const std::string& path, const std::optional<Version>& before,
                        const std::optional<Version>& after) {
    if (before && after && (before->mode & S_IFMT) == (after->mode & S_IFMT)) {
      if (differ(path, *before, *after)) add(path, Change::changed, &*before, *after);
      return;
    }
    if (before) add(path, Change::deleted, &*before, *before);
    if (after) add(path, Change::created, nullptr, *after);
  }

  bool differ(const std::string& path, const Version& a, const Version& b) const {
    if (a.mode != b.mode || a.uid != b.uid || a.gid != b.gid) return true;
    if (S_ISDIR(a.mode)) return false;
    if (a.size_bytes != b.size_bytes || a.modified_ns != b.modified_ns) return true;
    if (a.in_upper && b.in_upper) return a.inode != b.inode || a.touched_ns != b.touched_ns;
    // Opening a file for writing copies it up, whether or not anything is written then.
    return !same_content(lower_, upper_, path, a);
  }

  void add(const std::string& path, Change change, const Version* before, const Version& shown) {
    path_bytes_ += path.size();
    if (changes_.files.size() == max_changes || path_bytes_ > max_path_bytes_in_all) {
      changes_.truncated = true;
      return;
    }
    FileChange file{path.empty() ? "/" : path,
                    change,
                    shown.mode,
                    S_ISDIR(shown.mode) ? 0 : shown.size_bytes,
                    shown.uid,
                    shown.gid};
    if (change != Change::deleted) contents_.describe(upper_, file, shown);
    if (before != nullptr && !before->in_upper)
      file.original = contents_.text(lower_, path, *before);
    changes_.files.push_back(std::move(file));
  }

  int lower_;
  int upper_;
  ContentReader contents_;
  ChangeList& changes_;
  size_t path_bytes_ = 0;
};

// File times move in ticks. A write in the tick of the last one would leave the stamp as it is.
void wait_for_tick_after(int64_t time_ns) {
  timespec clock{};
  while (::clock_gettime(CLOCK_REALTIME_COARSE, &clock) == 0 &&
         clock.tv_sec * 1'000'000'000 + clock.tv_nsec == time_ns) {
    ::usleep(4000);
  }
}

}  // namespace

ChangeTracker::ChangeTracker(Layers layers) : layers_(std::move(layers)) {
  may_have_changed();
  last_look_ = look();
}

Look ChangeTracker::look() const {
  return look_at_upper_layer(layers_.upper.get(), layers_.opaque_attribute);
}

// A look costs a call for each file. Whatever it could find is in an inode or a folder, and those
// reach the disk as counted writes, even with DAX.
bool ChangeTracker::may_have_changed() {
  if (!layers_.disk_statistics) return true;
  // This also write-protects shared mappings, so that the next store through one sets the file's
  // time. With DAX nothing less does. On the host's disk, ContentReader does it file by file.
  ::syncfs(layers_.upper.get());
  std::array<char, 512> text{};
  checked(::pread(layers_.disk_statistics.get(), text.data(), text.size() - 1, 0),
          "read the disk's statistics");
  const std::string before = std::exchange(disk_statistics_, text.data());
  return disk_statistics_ != before;
}

ChangeList ChangeTracker::take() {
  if (!may_have_changed()) return {.truncated = !last_look_.complete};
  Look now = look();
  ChangeList changes{.truncated = !now.complete};
  Comparison(layers_, changes).compare("", {&last_look_.root, true}, {&now.root, true});
  last_look_ = std::move(now);
  wait_for_tick_after(last_look_.last_touched_ns);
  return changes;
}

}  // namespace reprise::guest
