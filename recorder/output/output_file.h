// A result that is written piece by piece, and appears only once it is whole.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/system/whole_files.h"

namespace reprise {

struct OutputDestination {
  std::optional<std::filesystem::path> path;  // none: standard output
  bool force = false;                         // replace a file that is there
};

class OutputFile {
 public:
  // Throws InputError if nothing can be written there.
  explicit OutputFile(const OutputDestination& destination);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);

  // Passes on what is buffered, and so finds out whether there is room for it.
  void flush();

  // Until this is called, a file that is to be replaced stays as it was.
  void finish();

 private:
  WholeFiles files_;
  DraftFile* draft_ = nullptr;
  Descriptor stream_;  // a pipe, a device or an open file, which is written as it is
  std::string buffer_;
};

// Writes a whole result at once, in place of any older one.
void write_report(const std::filesystem::path& path, std::string_view bytes);

}  // namespace reprise
