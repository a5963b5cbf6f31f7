#include "recorder/trace/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// A recorder locks this byte of its trace. It follows the 512 that SQLite locks, on the page that
// SQLite never uses. The lock belongs to the open file, so it ends with the recorder and no sooner.
struct flock recorders_lock() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0x40000000 + 512, .l_len = 1};
}

[[noreturn]] void refuse_as_live(const fs::path& path) {
  throw InputError(path.string() +
                   " is being recorded; wait for that episode to end, or choose another name");
}

// Only the holder of a file's lock takes its name away, so the name stays this file's from here on.
void take_recorders_lock(const Descriptor& file, const fs::path& path) {
  struct flock range = recorders_lock();
  const int result = ::fcntl(file.get(), F_OFD_SETLK, &range);
  if (result < 0 && (errno == EAGAIN || errno == EACCES)) refuse_as_live(path);
  checked(result, "lock " + path.string());
  struct stat opened = {};
  struct stat named = {};
  checked(::fstat(file.get(), &opened), "examine " + path.string());
  if (::stat(path.c_str(), &named) != 0 || named.st_ino != opened.st_ino) refuse_as_live(path);
}

fs::path journal_beside(fs::path path) {
  return path += "-journal";
}

}  // namespace

bool is_live_trace(const fs::path& path) {
  if (std::error_code missing; !fs::is_regular_file(path, missing)) return false;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock range = recorders_lock();
  return file && ::fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

void refuse_live_trace(const fs::path& path) {
  if (is_live_trace(path)) refuse_as_live(path);
}

void TraceDestination::check() const {
  const std::string name = path.string();
  if (::access((folder() / "").c_str(), W_OK) != 0) {
    throw InputError("cannot write " + name + ": " + errno_text());
  }
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::exists(status) && !name.empty()) return;
  if (!fs::is_regular_file(status)) {
    throw InputError("cannot write a trace to '" + name + "': it is not a file");
  }
  refuse_live_trace(path);
  if (!force) throw InputError(name + " exists; --force replaces it");
}

TraceFile::TraceFile(const TraceDestination& destination) : path_(destination.path) {
  destination.check();
  if (destination.force && fs::exists(path_)) set_old_file_aside();
  file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) {
    if (errno == EEXIST) refuse_as_live(path_);
    const std::string cause = errno_text();
    bring_old_file_back();
    throw HostError(fmt::format("cannot write {}: {}", path_.string(), cause));
  }
  take_recorders_lock(file_, path_);
  // SQLite would apply the journal of an earlier, interrupted trace to this one.
  fs::remove(journal_beside(path_));
}

TraceFile::~TraceFile() {
  if (kept_) return;
  ::unlink(path_.c_str());
  bring_old_file_back();
}

void TraceFile::keep() {
  kept_ = true;
  if (aside_.empty()) return;
  ::unlink(journal_beside(aside_).c_str());
  ::unlink(std::exchange(aside_, {}).c_str());
}

// SQLite's readers lock some of these bytes. F_GETLK overlooks this process's own lock on them.
bool TraceFile::is_being_read() const {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0x40000000, .l_len = 512};
  return ::fcntl(file_.get(), F_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

// Under a name that its owner will find, should this process be killed.
void TraceFile::set_old_file_aside() {
  constexpr size_t max_name_bytes = 200;
  // A file that may not be written cannot be locked, and `check` has found no recorder on it.
  const Descriptor old(::open(path_.c_str(), O_RDWR | O_CLOEXEC));
  if (old) take_recorders_lock(old, path_);
  aside_ = fs::path(path_).replace_filename(fmt::format(
      "{}.replaced-{}", path_.filename().native().substr(0, max_name_bytes), ::getpid()));
  checked(::rename(path_.c_str(), aside_.c_str()), "replace " + path_.string());
  std::error_code missing;
  fs::rename(journal_beside(path_), journal_beside(aside_), missing);
}

void TraceFile::bring_old_file_back() const noexcept {
  if (aside_.empty()) return;
  std::error_code ignored;
  fs::rename(journal_beside(aside_), journal_beside(path_), ignored);
  fs::rename(aside_, path_, ignored);
}

}  // namespace reprise
