#include "harness/batch/locks.h"

#include <fcntl.h>

#include "recorder/codec/sha256.h"
#include "recorder/system/errors.h"

namespace reprise {

LockSet::LockSet(const std::filesystem::path& file) : file_(open_file(file, O_RDWR | O_CREAT)) {}

bool LockSet::try_take(std::string_view name) {
  constexpr size_t offset_digits = 15;
  struct flock range = {};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  range.l_start = std::stoll(Sha256::of(name).hex().substr(0, offset_digits), nullptr, 16);
  range.l_len = 1;
  const int result = ::fcntl(file_.get(), F_OFD_SETLK, &range);
  if (result < 0 && (errno == EAGAIN || errno == EACCES)) return false;
  checked(result, "take a lock in the batch's folder");
  return true;
}

void LockSet::take(std::string_view name, const Cancellation& cancellation) {
  constexpr std::chrono::milliseconds pause{50};
  while (!try_take(name)) cancellation.sleep_until(std::chrono::steady_clock::now() + pause);
}

}  // namespace reprise
