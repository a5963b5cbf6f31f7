#include "harness/store/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>

#include "harness/host/process.h"
#include "harness/store/user_namespace.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// What cannot be removed now is tried again by the next sweep.
bool remove_folder(const fs::path& folder) noexcept try {
  std::error_code failure;
  fs::remove_all(folder, failure);
  // An image that was built without root leaves files of the user's subordinate ids.
  return !failure || Process({.arguments = in_user_namespace({"rm", "-rf", folder})}).wait() == 0;
} catch (const std::exception&) {
  return false;
}

Descriptor lock_folder(const fs::path& folder) {
  Descriptor lock = open_file(folder / ".lock", O_RDWR | O_CREAT);
  checked(TEMP_FAILURE_RETRY(::flock(lock.get(), LOCK_EX)), "lock " + folder.string());
  return lock;
}

// The lock of a scratch folder that nobody holds, or else no descriptor.
Descriptor claim_abandoned(const fs::path& folder) {
  const Descriptor guard = lock_folder(folder.parent_path());
  Descriptor lock(::open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  return lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor();
}

}  // namespace

Scratch::Scratch(const fs::path& parent) {
  // A sweep takes the parent's lock too, so it never sees a new folder without that folder's lock.
  const Descriptor guard = lock_folder(parent);
  std::string name = parent / "XXXXXX";
  checked(::mkdtemp(name.data()) != nullptr ? 0 : -1, "make a folder in " + parent.string());
  const fs::path folder = name;
  lock_ = lock_folder(folder);
  // The work lies one level down, so that it starts empty and can be adopted whole.
  path_ = folder / "work";
  fs::create_directory(path_);
}

Scratch::~Scratch() {
  // The lock file goes last, so that no sweep joins in.
  if (remove_folder(path_)) remove_folder(path_.parent_path());
}

void Scratch::sweep(const fs::path& parent) {
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    if (const Descriptor lock = claim_abandoned(entry.path())) remove_folder(entry.path());
  }
}

}  // namespace reprise
