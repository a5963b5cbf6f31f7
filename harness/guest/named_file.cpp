#include "harness/guest/named_file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <deque>

#include "recorder/system/errors.h"

namespace reprise::guest {
namespace {

namespace fs = std::filesystem;

constexpr int max_links_in_path = 40;  // the kernel's MAXSYMLINKS

// One datagram, of which only the used part of `path` is sent.
struct PathMessage {
  uint32_t missing_names = 0;
  std::array<char, size_t{2} * PATH_MAX> path;
};
constexpr size_t path_offset = offsetof(PathMessage, path);

// For a path that the kernel cannot follow to its end, such as that of a file yet to be made.
RealPath follow_links(const fs::path& path) {
  std::deque<fs::path> names(path.begin(), path.end());
  fs::path real = path.is_absolute() ? "/" : fs::current_path();
  uint32_t missing_names = 0;
  for (int links = 0; !names.empty();) {
    const fs::path name = std::move(names.front());
    names.pop_front();
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      real = real.parent_path();
      if (missing_names > 0) --missing_names;
      continue;
    }
    std::error_code error;
    const fs::path target = fs::read_symlink(real / name, error);
    if (!error && ++links <= max_links_in_path) {
      names.insert(names.begin(), target.begin(), target.end());
      continue;
    }
    real /= name;
    if (error != std::errc::invalid_argument) ++missing_names;
  }
  return {real, missing_names};
}

void tell_and_wait(const Descriptor& socket, const RealPath& real) {
  PathMessage message{.missing_names = real.missing_names};
  const size_t path_bytes = real.path.copy(message.path.data(), message.path.size());
  checked(::send(socket.get(), &message, path_offset + path_bytes, 0), "tell the file's path");
  std::array<char, 1> answer{};
  if (read_some(socket.get(), answer) == 0) throw HostError("the daemon has gone");
}

}  // namespace

Descriptor PathSocket::open() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
          "make a socket pair");
  socket_ = Descriptor(ends[0]);
  return Descriptor(ends[1]);
}

std::optional<RealPath> PathSocket::receive() {
  heard_ = true;
  PathMessage message;
  const ssize_t size_bytes = ::recv(socket_.get(), &message, sizeof message, MSG_DONTWAIT);
  if (size_bytes <= static_cast<ssize_t>(path_offset)) return std::nullopt;
  return RealPath{{message.path.data(), size_bytes - path_offset}, message.missing_names};
}

void PathSocket::release() {
  if (!heard_ || !socket_) return;
  ::send(socket_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  socket_.close();
}

NamedFile::NamedFile(fs::path path, const Descriptor& socket)
    : path_(std::move(path)), handle_(::open(path_.c_str(), O_PATH)), error_(handle_ ? 0 : errno) {
  if (error_ == ENAMETOOLONG) fail(error_);
  real_ = handle_ ? RealPath{fs::read_symlink(path_through(handle_))} : follow_links(path_);
  tell_and_wait(socket, real_);
}

Descriptor NamedFile::open(int flags) const {
  if (!handle_) fail(error_);
  Descriptor file(::open(path_through(handle_).c_str(), flags));
  if (!file) fail(errno);
  return file;
}

Descriptor NamedFile::overwrite() const {
  if (error_ != ENOENT) return open(O_WRONLY | O_TRUNC);
  if (path_.has_parent_path()) fs::create_directories(path_.parent_path());
  Descriptor file(::open(path_.c_str(), O_WRONLY | O_CREAT, 0666));
  if (!file) fail(errno);
  if (fs::read_symlink(path_through(file)) != real_.path) {
    throw HostError(path_.string() + ": A link changed while it was being opened");
  }
  // A path such as absent/../file leads to a file that was there.
  if (fs::is_regular_file(path_through(file))) fs::resize_file(path_through(file), 0);
  return file;
}

void NamedFile::fail(int error) const {
  throw fs::filesystem_error("open", path_, {error, std::generic_category()});
}

fs::path enter_parent(const fs::path& path, const Descriptor& socket) {
  const fs::path parent = path.has_parent_path() ? path.parent_path() : ".";
  const RealPath folder = follow_links(parent);
  const uint32_t missing_name = fs::exists(fs::symlink_status(path)) ? 0 : 1;
  tell_and_wait(socket, {folder.path / path.filename(), folder.missing_names + missing_name});
  fs::create_directories(parent);
  fs::current_path(parent);
  if (fs::current_path() != folder.path) {
    throw HostError(path.string() + ": A link changed while it was being opened");
  }
  return path.filename();
}

fs::path path_through(const Descriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

}  // namespace reprise::guest
