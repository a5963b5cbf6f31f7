#include "recorder/system/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "recorder/system/errors.h"

namespace reprise {

void Descriptor::close() noexcept {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

Descriptor open_file(const std::filesystem::path& path, int flags, mode_t mode) {
  const std::string attempt = "open " + path.string();
  return Descriptor(checked(::open(path.c_str(), flags | O_CLOEXEC, mode), attempt));
}

Descriptor make_memory_file(const char* name) {
  return Descriptor(checked(::memfd_create(name, MFD_CLOEXEC), "make a file in memory"));
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(
        checked(TEMP_FAILURE_RETRY(::write(descriptor, bytes.data(), bytes.size())), "write"));
  }
}

size_t read_some(int descriptor, std::span<char> buffer) {
  return checked(TEMP_FAILURE_RETRY(::read(descriptor, buffer.data(), buffer.size())), "read");
}

bool read_exactly(int descriptor, std::span<char> buffer) {
  while (!buffer.empty()) {
    const size_t count = read_some(descriptor, buffer);
    if (count == 0) return false;
    buffer = buffer.subspan(count);
  }
  return true;
}

std::string read_to_end(int descriptor) {
  std::string bytes;
  std::array<char, 65536> buffer;
  while (const size_t count = read_some(descriptor, buffer)) bytes.append(buffer.data(), count);
  return bytes;
}

}  // namespace reprise
