// The kinds of failure. harness/batch/failure.cpp turns each into an exit status; any other
// exception is a bug.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace reprise {

// Bad usage or input. The message names the file, the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Stored or received bytes are not what their format promises.
class DamagedData : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The host, or a program or service that the harness relies on, failed.
class HostError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A disk or a quota of the host's has no room left.
class DiskFull : public HostError {
 public:
  using HostError::HostError;
};

// Throws DiskFull if that is what the error number says, and else HostError.
[[noreturn]] inline void fail_with_errno(int number, const std::string& message) {
  if (number == ENOSPC || number == EDQUOT) throw DiskFull(message);
  throw HostError(message);
}

// An invariant of our own code is broken. It is checked in every build, so that a fault fails at
// its cause and not as a divergence much later.
[[noreturn]] inline void fail_assertion(const char* condition, const char* file, int line) {
  throw std::logic_error(std::string(file) + ":" + std::to_string(line) + ": expected " +
                         condition);
}

#define REPRISE_ASSERT(condition) \
  ((condition) ? void() : ::reprise::fail_assertion(#condition, __FILE_NAME__, __LINE__))

inline std::string errno_text() {
  return std::generic_category().message(errno);
}

// Passes on the result of a system call, or throws "cannot <attempt>: <errno>".
template <typename Result>
Result checked(Result result, std::string_view attempt) {
  if (result >= 0) return result;
  const int number = errno;
  fail_with_errno(
      number, "cannot " + std::string(attempt) + ": " + std::generic_category().message(number));
}

}  // namespace reprise
