#include "harness/guest/changes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "harness/guest/machine.h"

namespace reprise::guest {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_changes = 100'000;
constexpr size_t max_path_bytes_in_all = 16 * mib;

// A path as one look shows it.
struct Side {
  const LayerEntry* upper = nullptr;
  bool lower_shows = false;  // no folder above hides the lower layer

  std::optional<Stamp> stamp(const std::optional<Stamp>& lower) const {
    if (upper != nullptr) return upper->whiteout ? std::nullopt : std::optional(upper->stamp);
    return lower_shows ? lower : std::nullopt;
  }

  bool shows_lower_children(const std::optional<Stamp>& lower) const {
    const bool merges = upper == nullptr || (S_ISDIR(upper->stamp.mode) && !upper->opaque);
    return lower_shows && lower && S_ISDIR(lower->mode) && merges;
  }

  const LayerEntry* child(const std::string& name) const {
    if (upper == nullptr) return nullptr;
    const auto found = upper->children.find(name);
    return found == upper->children.end() ? nullptr : &found->second;
  }
};

// Opening a file for writing copies it up, whether or not anything is written then.
bool is_plain_copy(const std::string& path, uint32_t mode) {
  const std::string lower = image_folder + path;
  const std::string upper = upper_folder + path;
  std::error_code gone;
  if (S_ISLNK(mode)) return fs::read_symlink(lower, gone) == fs::read_symlink(upper, gone);
  if (!S_ISREG(mode)) return true;
  std::ifstream original(lower, std::ios::binary);
  std::ifstream copy(upper, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(original), Bytes(), Bytes(copy), Bytes());
}

class Comparison {
 public:
  Comparison(int lower, ChangeList& changes) : lower_(lower), changes_(changes) {}

  void compare(const std::string& path, Side before, Side after) {
    const bool lower_matters = before.lower_shows || after.lower_shows;
    const std::optional<Stamp> lower = lower_matters ? stamp_of(lower_, "." + path) : std::nullopt;
    compare_stamps(path, before.stamp(lower), after.stamp(lower),
                   before.upper != nullptr && after.upper != nullptr);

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
  void compare_stamps(const std::string& path, const std::optional<Stamp>& before,
                      const std::optional<Stamp>& after, bool both_upper) {
    const bool replaced = before && after && (before->mode & S_IFMT) != (after->mode & S_IFMT);
    if (before && (!after || replaced)) add(path, Change::deleted, *before);
    if (after && (!before || replaced)) add(path, Change::created, *after);
    if (before && after && !replaced && differ(path, *before, *after, both_upper)) {
      add(path, Change::changed, *after);
    }
  }

  static bool differ(const std::string& path, const Stamp& a, const Stamp& b, bool both_upper) {
    if (a.mode != b.mode || a.uid != b.uid || a.gid != b.gid) return true;
    if (S_ISDIR(a.mode)) return false;
    if (a.size_bytes != b.size_bytes || a.modified_ns != b.modified_ns) return true;
    return both_upper ? a.inode != b.inode || a.touched_ns != b.touched_ns
                      : !is_plain_copy(path, a.mode);
  }

  void add(const std::string& path, Change change, const Stamp& stamp) {
    path_bytes_ += path.size();
    if (changes_.files.size() == max_changes || path_bytes_ > max_path_bytes_in_all) {
      changes_.truncated = true;
      return;
    }
    changes_.files.push_back({path.empty() ? "/" : path, change, stamp.mode,
                              S_ISDIR(stamp.mode) ? 0 : stamp.size_bytes});
  }

  int lower_;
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

ChangeTracker::ChangeTracker()
    : lower_(open_file(image_folder, O_RDONLY)),
      upper_(open_file(upper_folder, O_RDONLY)),
      last_look_(look_at_upper_layer(upper_.get()).root) {}

ChangeList ChangeTracker::take() {
  // This write-protects shared mappings, so that the next store through one sets the file's time.
  ::syncfs(upper_.get());
  Look look = look_at_upper_layer(upper_.get());
  ChangeList changes{.truncated = !look.complete};
  Comparison(lower_.get(), changes).compare("", {&last_look_, true}, {&look.root, true});
  last_look_ = std::move(look.root);
  wait_for_tick_after(look.last_touched_ns);
  return changes;
}

}  // namespace reprise::guest
