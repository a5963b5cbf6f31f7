#include "harness/guest/contents.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace reprise::guest {
namespace {

constexpr uint64_t max_text_bytes = 64 * kib;
constexpr uint64_t max_hashed_bytes = 16 * mib;

// The bytes of a file or the target of a link, piece by piece.
class Content {
 public:
  Content(int layer, const std::string& path, const Stamp& stamp)
      : is_link_(S_ISLNK(stamp.mode)),
        bytes_left_(stamp.size_bytes),
        file_(open_in_layer(layer, "." + path,
                            is_link_ ? O_PATH : O_RDONLY | O_NONBLOCK | O_NOATIME)) {}

  // Empty at the end.
  std::string_view next() {
    const size_t most = std::min(buffer_.size(), bytes_left_);
    if (most == 0) return {};
    const ssize_t count = is_link_ ? ::readlinkat(file_.get(), "", buffer_.data(), most)
                                   : ::read(file_.get(), buffer_.data(), most);
    if (count <= 0) return {};
    bytes_left_ -= count;
    return {buffer_.data(), static_cast<size_t>(count)};
  }

  bool complete() const { return bytes_left_ == 0; }

  // After this, the next store through a shared mapping sets the file's time again.
  void write_protect() const {
    ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
  }

 private:
  bool is_link_;
  uint64_t bytes_left_;
  Descriptor file_;
  std::array<char, max_text_bytes> buffer_;
};

bool has_content(const Stamp& stamp) {
  return S_ISREG(stamp.mode) || S_ISLNK(stamp.mode);
}

bool afford(uint64_t bytes, uint64_t most_bytes, uint64_t& bytes_left) {
  if (bytes > std::min(most_bytes, bytes_left)) return false;
  bytes_left -= bytes;
  return true;
}

}  // namespace

std::optional<std::string> ContentReader::text(int layer, const std::string& path,
                                               const Stamp& stamp) {
  uint64_t& bytes_left = S_ISLNK(stamp.mode) ? link_bytes_left_ : text_bytes_left_;
  if (!has_content(stamp) || !afford(stamp.size_bytes, max_text_bytes, bytes_left)) {
    return std::nullopt;
  }
  Content content(layer, path, stamp);
  const std::string_view bytes = content.next();
  if (!content.complete() || bytes.find('\0') != std::string_view::npos) return std::nullopt;
  return std::string(bytes);
}

void ContentReader::describe(int layer, FileChange& file, const Stamp& stamp) {
  if (!has_content(stamp)) return;
  Content content(layer, file.path, stamp);
  content.write_protect();
  file.content = text(layer, file.path, stamp);
  if (file.content) {
    file.content_hash = XXH64(file.content->data(), file.content->size(), 0);
  } else if (afford(stamp.size_bytes, max_hashed_bytes, hashed_bytes_left_)) {
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    for (std::string_view piece; !(piece = content.next()).empty();) {
      XXH64_update(&state, piece.data(), piece.size());
    }
    if (content.complete()) file.content_hash = XXH64_digest(&state);
  }
}

bool same_content(int layer, int other_layer, const std::string& path, const Stamp& stamp) {
  if (!has_content(stamp)) return true;
  Content one(layer, path, stamp);
  Content other(other_layer, path, stamp);
  for (std::string_view piece; !(piece = one.next()).empty();) {
    if (piece != other.next()) return false;
  }
  return one.complete();
}

}  // namespace reprise::guest
