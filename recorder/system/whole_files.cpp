#include "recorder/system/whole_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <ranges>
#include <vector>

#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

fs::path hidden_name_in(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format(".reprise-{:08x}{:08x}", random(), random());
}

void check_written(bool succeeded, const fs::path& path) {
  if (succeeded) return;
  const int number = errno;
  fail_with_errno(number, fmt::format("cannot write {}: {}", path.string(),
                                      std::generic_category().message(number)));
}

// A file without a name lasts only while it is open, so this takes all that the host allows.
bool can_keep_open(size_t file_count) {
  constexpr size_t spare_descriptors = 256;
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NOFILE, &limit), "read a resource limit");
  if (file_count + spare_descriptors < limit.rlim_cur) return true;
  limit.rlim_cur = limit.rlim_max;
  return ::setrlimit(RLIMIT_NOFILE, &limit) == 0 && file_count + spare_descriptors < limit.rlim_cur;
}

}  // namespace

DraftFile::DraftFile(fs::path path, const fs::path& folder, mode_t mode)
    : path_(std::move(path)),
      folder_(folder),
      file_(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)) {
  if (!file_ && errno == EOPNOTSUPP) {
    hidden_ = hidden_name_in(folder);
    file_ = Descriptor(::open(hidden_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  }
  check_written(static_cast<bool>(file_), path_);
}

DraftFile::~DraftFile() {
  if (!hidden_.empty()) ::unlink(hidden_.c_str());
}

void DraftFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
    check_written(count >= 0, path_);
    bytes.remove_prefix(count);
  }
}

void DraftFile::copy_from(const fs::path& source) {
  const Descriptor input = open_file(source, O_RDONLY);
  std::vector<char> buffer(256 * kib);
  while (const size_t count = read_some(input.get(), buffer)) write({buffer.data(), count});
}

void DraftFile::park() {
  if (hidden_.empty()) {
    const fs::path name = hidden_name_in(folder_);
    check_written(link_to(name), path_);
    hidden_ = name;
  }
  file_.close();
}

bool DraftFile::link_to(const fs::path& name) const {
  const std::string source = fmt::format("/proc/self/fd/{}", file_.get());
  return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool DraftFile::move_into_place() {
  if (hidden_.empty()) return link_to(path_);
  if (::rename(hidden_.c_str(), path_.c_str()) != 0) return false;
  hidden_.clear();
  return true;
}

// What a commit has done so far. It is undone unless the commit gets as far as `keep`.
class WholeFiles::Changes {
 public:
  Changes() = default;
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;

  ~Changes() {
    for (const auto& [path, older] : std::views::reverse(changes_)) {
      ::remove(path.c_str());
      if (!older.empty()) ::rename(older.c_str(), path.c_str());
    }
  }

  void note_new(const fs::path& path) { changes_.push_back({path, {}}); }

  // Frees a path for a folder or a link, by moving aside what is there.
  void clear(const fs::path& path) {
    if (!fs::exists(fs::symlink_status(path))) return;
    const fs::path older = hidden_name_in(path.parent_path());
    check_written(::rename(path.c_str(), older.c_str()) == 0, path);
    changes_.push_back({path, older});
  }

  void keep() {
    for (const Change& change : std::exchange(changes_, {})) {
      if (!change.older.empty()) ::unlink(change.older.c_str());
    }
  }

 private:
  struct Change {
    fs::path path;
    fs::path older;
  };
  std::vector<Change> changes_;
};

DraftFile& WholeFiles::add_file(const fs::path& path, mode_t mode) {
  if (!files_.empty() && !can_keep_open(files_.size())) files_.back().park();
  return files_.emplace_back(path, existing_parent(path), mode);
}

void WholeFiles::add_link(const fs::path& path, const std::string& target) {
  links_[path] = target;
}

void WholeFiles::add_folder(const fs::path& path, mode_t mode) {
  // The parent may be a link still, which a new folder is to replace.
  if (!folders_.contains(path.parent_path()) && fs::is_directory(fs::symlink_status(path))) return;
  folders_.emplace(path, Folder{mode, existing_parent(path)});
}

void WholeFiles::add_parents(const fs::path& path) {
  const fs::path parent = path.parent_path();
  if (parent.empty() || folders_.contains(parent) || fs::is_directory(parent)) return;
  if (fs::exists(fs::symlink_status(parent))) {
    throw InputError(parent.string() + ": Not a directory");
  }
  add_parents(parent);
  if (parent.filename() != "." && parent.filename() != "..") return add_folder(parent);
  // This is another spelling of a folder that exists by then.
  folders_.emplace(parent, Folder{0, existing_parent(parent)});
}

fs::path WholeFiles::existing_parent(const fs::path& path) const {
  const auto added = folders_.find(path.parent_path());
  if (added != folders_.end()) return added->second.existing_parent;
  return path.has_parent_path() ? path.parent_path() : ".";
}

// Or a power cut could leave a name on an empty file. NFS reports a full disk only now.
void WholeFiles::flush() const {
  constexpr size_t most_one_by_one = 64;
  if (files_.size() > most_one_by_one) {
    return check_written(::syncfs(files_.back().descriptor()) == 0, files_.back().path_);
  }
  for (const DraftFile& file : files_) {
    if (file.file_) check_written(::fsync(file.descriptor()) == 0, file.path_);
  }
}

void WholeFiles::commit() {
  flush();
  Changes changes;
  for (const auto& [path, folder] : folders_) {
    if (fs::is_directory(fs::symlink_status(path))) continue;
    changes.clear(path);
    check_written(::mkdir(path.c_str(), folder.mode) == 0, path);
    changes.note_new(path);
  }
  for (const auto& [path, target] : links_) {
    changes.clear(path);
    check_written(::symlink(target.c_str(), path.c_str()) == 0, path);
    changes.note_new(path);
  }
  std::vector<DraftFile*> replacements;
  for (DraftFile& file : files_) {
    if (fs::exists(fs::symlink_status(file.path_))) {
      file.park();
      replacements.push_back(&file);
    } else {
      check_written(file.move_into_place(), file.path_);
      changes.note_new(file.path_);
    }
  }
  for (DraftFile* file : replacements) check_written(file->move_into_place(), file->path_);
  changes.keep();
}

void write_whole_file(const fs::path& path, std::string_view bytes) {
  WholeFiles files;
  files.add_file(path).write(bytes);
  files.commit();
}

}  // namespace reprise
