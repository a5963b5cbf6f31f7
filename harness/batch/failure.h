// An error as data. This is the one place where an error becomes an exit status.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace reprise {

enum class ExitStatus : uint8_t { done = 0, no = 1, bad_input = 2, host_failed = 3 };

struct Failure {
  ExitStatus status = ExitStatus::host_failed;
  std::string message;
  bool disk_full = false;  // a disk of the host's, as the kernel or SQLite reported

  // The message, with the path in front unless it has it.
  std::string naming(const std::filesystem::path& path) const {
    return message.find(path.string()) != std::string::npos ? message
                                                            : path.string() + ": " + message;
  }

  // Throws the kind of error that it came from.
  [[noreturn]] void rethrow() const;
};

// For the exception that is being handled.
Failure current_failure();

}  // namespace reprise
