#include "recorder/system/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise {

std::string read_file(const std::filesystem::path& path) {
  return read_to_end(open_file(path, O_RDONLY).get());
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  try {
    write_all(file.get(), bytes);
  } catch (const DiskFull& error) {
    throw DiskFull(path.string() + ": " + error.what());
  } catch (const HostError& error) {
    throw HostError(path.string() + ": " + error.what());
  }
}

std::vector<Extent> data_extents(const std::filesystem::path& path) {
  const Descriptor file = open_file(path, O_RDONLY);
  std::vector<Extent> extents;
  for (off_t start = ::lseek(file.get(), 0, SEEK_DATA); start >= 0;) {
    const off_t end = checked(::lseek(file.get(), start, SEEK_HOLE), "find a hole");
    extents.push_back({static_cast<uint64_t>(start), static_cast<uint64_t>(end)});
    start = ::lseek(file.get(), end, SEEK_DATA);
  }
  return extents;
}

std::string read_input_file(const std::filesystem::path& path, uint64_t max_bytes) {
  const auto check_size = [&](uint64_t size_bytes) {
    if (size_bytes <= max_bytes) return;
    throw InputError(path.string() + ": larger than the limit of " + std::to_string(max_bytes) +
                     " bytes");
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw InputError(path.string() + ": " + errno_text());
  if (std::filesystem::is_directory(path)) throw InputError(path.string() + ": Is a directory");
  if (std::filesystem::is_regular_file(path)) check_size(std::filesystem::file_size(path));

  std::string bytes;
  std::array<char, 65536> buffer;
  while (const size_t count = read_some(file.get(), buffer)) {
    check_size(bytes.size() + count);
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

}  // namespace reprise
