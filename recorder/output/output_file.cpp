#include "recorder/output/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/system/errors.h"
#include "recorder/system/units.h"
#include "recorder/trace/destination.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr size_t buffer_bytes = 64 * kib;

// Such a link, as /dev/fd/3 is, stands for a file that a program has open. The program would not
// see a new file of that name, and its file may have no name.
bool is_link_to_open_file(const fs::path& path) {
  return fs::is_symlink(path) &&
         fs::canonical(fs::absolute(path).parent_path()).native().starts_with("/proc/");
}

// Where a link leads, even if nothing is there yet. The links must not form a loop.
fs::path end_of_links(fs::path path) {
  while (fs::is_symlink(path) && !is_link_to_open_file(path)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

bool is_standard_output(const struct stat& file) {
  struct stat output = {};
  return ::fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

}  // namespace

OutputFile::OutputFile(const OutputDestination& destination) {
  if (!destination.path) return;
  const fs::path& path = *destination.path;
  const auto refusal = [&] { return InputError(path.string() + ": " + errno_text()); };
  struct stat older = {};
  const bool exists = ::stat(path.c_str(), &older) == 0;
  if (!exists && errno != ENOENT) throw refusal();
  if (exists && is_standard_output(older)) return;
  if (exists && !S_ISREG(older.st_mode)) {
    stream_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream_) throw refusal();
    return;
  }
  refuse_live_trace(path);
  if (exists && !destination.force) {
    throw InputError(path.string() + ": exists; --force overwrites it");
  }
  const fs::path place = end_of_links(path);
  if (is_link_to_open_file(place)) {
    stream_ = Descriptor(::open(place.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (!stream_) throw refusal();
    return;
  }
  if (path.empty() || ::access(fs::absolute(place).parent_path().c_str(), W_OK) != 0) {
    throw refusal();
  }
  draft_ = &files_.add_file(place);
  // A file system without modes refuses this, and there nothing is lost.
  if (exists) ::fchmod(draft_->descriptor(), older.st_mode & ACCESSPERMS);
}

void OutputFile::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= buffer_bytes) flush();
}

void OutputFile::flush() {
  if (draft_ != nullptr) {
    draft_->write(buffer_);
  } else if (stream_) {
    write_all(stream_.get(), buffer_);
  } else {
    fmt::print("{}", buffer_);
  }
  buffer_.clear();
}

void OutputFile::finish() {
  flush();
  if (draft_ != nullptr) refuse_live_trace(draft_->path());
  files_.commit();
}

void write_report(const fs::path& path, std::string_view bytes) {
  OutputFile output({.path = path, .force = true});
  output.write(bytes);
  output.finish();
}

}  // namespace reprise
