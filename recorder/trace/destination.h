// Where a trace is to be written, and its file while it is.
#pragma once

#include <filesystem>

#include "recorder/system/descriptor.h"

namespace reprise {

// Whether a recorder holds the file.
bool is_live_trace(const std::filesystem::path& path);

// Throws InputError if a trace is being recorded at this path. Whatever replaces a file that the
// user named calls this first.
void refuse_live_trace(const std::filesystem::path& path);

struct TraceDestination {
  std::filesystem::path path;
  bool force = false;  // replace a file that is there

  // Throws InputError if no trace could be written there.
  void check() const;

  std::filesystem::path folder() const { return path.has_parent_path() ? path.parent_path() : "."; }
};

// A new, empty file that counts as being recorded for as long as this object lives. A file that it
// replaces is only set aside at first. Unless `keep` is called, that one comes back and the new one
// goes.
class TraceFile {
 public:
  explicit TraceFile(const TraceDestination& destination);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile();

  void keep();

  // Whether another process is within a query.
  bool is_being_read() const;

  int descriptor() const { return file_.get(); }

 private:
  void set_old_file_aside();
  void bring_old_file_back() const noexcept;

  std::filesystem::path path_;
  std::filesystem::path aside_;  // empty if nothing is set aside
  Descriptor file_;
  bool kept_ = false;
};

}  // namespace reprise
