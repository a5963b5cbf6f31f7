// The file that a tool such as read_file or copy_in names. These tools make no recorded syscall, so
// the host is told where the path really leads before they touch it, and may cancel them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "recorder/system/descriptor.h"

namespace reprise::guest {

struct RealPath {
  std::string path;
  uint32_t missing_names = 0;  // how many at its end do not exist
};

// The daemon's end of the socket over which a tool tells its real path and waits.
class PathSocket {
 public:
  // Returns the tool's end.
  Descriptor open();

  // It has input when the tool has told its path or has ended. Afterwards it is -1.
  int descriptor() const { return heard_ ? -1 : socket_.get(); }

  // None if the tool ended first.
  std::optional<RealPath> receive();

  // Lets the tool go on, if it waits.
  void release();

 private:
  Descriptor socket_;
  bool heard_ = false;
};

// The tool's side. Errors are thrown as std::filesystem::filesystem_error.
class NamedFile {
 public:
  // Returns once the host has seen the real path.
  NamedFile(std::filesystem::path path, const Descriptor& socket);

  // Opens the file that the host was told of, even if a link has been changed since.
  Descriptor open(int flags) const;

  // The same to write it from its start. It is made if it is missing, with the folders above it.
  Descriptor overwrite() const;

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  Descriptor handle_;  // opened with O_PATH
  int error_ = 0;      // why there is no handle
  RealPath real_;
};

// For a tool that replaces what is at `path`, and so follows no link at its end. Once the host has
// seen the real path, this enters the folder above, which it makes if need be. It returns the name.
std::filesystem::path enter_parent(const std::filesystem::path& path, const Descriptor& socket);

// The name under which a process finds a file that it has open.
std::filesystem::path path_through(const Descriptor& file);

}  // namespace reprise::guest
