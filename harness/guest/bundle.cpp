#include "harness/guest/bundle.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>
#include <vector>

#include "recorder/codec/message.h"
#include "recorder/model/action.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/system/descriptor.h"

namespace reprise::guest {
namespace {

namespace fs = std::filesystem;

void check_size(uint64_t size_bytes) {
  if (size_bytes <= max_file_bytes) return;
  throw InputError("it holds more than " + std::to_string(max_file_bytes / mib) + " MiB");
}

std::set<fs::path> children_of(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator first(folder, error);
  if (error) throw HostError("cannot open " + folder.string() + ": " + error.message());
  return {first, {}};
}

class Bundler {
 public:
  explicit Bundler(const fs::path& root) : root_(root) {
    struct stat status = {};
    if (::stat(root.c_str(), &status) != 0) throw InputError(errno_text());
    device_ = status.st_dev;
    gather({}, status);
  }

  void print() {
    for (const auto& [path, status] : entries_) {
      const std::string target = S_ISLNK(status.st_mode) ? fs::read_symlink(full(path)) : "";
      send([&](wire::Piece::Builder piece) {
        piece.setPath(as_data(path));
        piece.setMode(status.st_mode);
        piece.setModifiedSeconds(status.st_mtime);
        piece.setBytes(as_data(target));
      });
      if (S_ISREG(status.st_mode)) send_content(full(path));
    }
  }

 private:
  fs::path full(const fs::path& path) const { return path.empty() ? root_ : root_ / path; }

  // All sizes come first, so that what is too large is refused before any of it is read.
  void gather(const fs::path& path, const struct stat& status) {
    entries_.emplace_back(path, status);
    check_size(expected_bytes_ += status.st_size);
    if (!S_ISDIR(status.st_mode) || status.st_dev != device_) return;
    for (const fs::path& child : children_of(full(path))) {
      struct stat child_status = {};
      if (::lstat(child.c_str(), &child_status) == 0) gather(path / child.filename(), child_status);
    }
  }

  // To its end, since the files of /proc have no size.
  void send_content(const fs::path& path) {
    const Descriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
    while (const size_t count = read_some(file.get(), buffer_)) {
      send([&](wire::Piece::Builder piece) { piece.setBytes(as_data({buffer_.data(), count})); });
    }
  }

  template <typename Fill>
  void send(const Fill& fill) {
    const std::string piece = write_message<wire::Piece>(fill);
    check_size(sent_bytes_ += piece.size());
    write_all(STDOUT_FILENO, piece);
  }

  fs::path root_;
  dev_t device_ = 0;
  std::vector<std::pair<std::string, struct stat>> entries_;
  std::vector<char> buffer_ = std::vector<char>(256 * kib);
  uint64_t expected_bytes_ = 0;
  uint64_t sent_bytes_ = 0;
};

}  // namespace

void print_bundle(const fs::path& root) {
  Bundler(root).print();
}

}  // namespace reprise::guest
