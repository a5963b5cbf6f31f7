// A folder that lasts as long as one test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "recorder/system/errors.h"

namespace reprise {

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "reprise-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw HostError("cannot make " + path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace reprise
