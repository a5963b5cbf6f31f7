#include "recorder/trace/destination.h"

#include <fcntl.h>
#include <unistd.h>

#include "recorder/system/errors.h"

namespace reprise {

namespace fs = std::filesystem;

void TraceDestination::check() const {
  const std::string name = path.string();
  if (::access((folder() / "").c_str(), W_OK) != 0) {
    throw InputError("cannot write " + name + ": " + errno_text());
  }
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::exists(status) && !name.empty()) return;
  if (!fs::is_regular_file(status)) {
    throw InputError("cannot write a trace to '" + name + "': it is not a file");
  }
  if (!force) throw InputError(name + " exists; --force replaces it");
}

Descriptor TraceDestination::create() const {
  check();
  if (force) fs::remove(path);
  // SQLite would apply the journal of an earlier, interrupted trace to this one.
  fs::remove(fs::path(path) += "-journal");
  return open_file(path, O_RDWR | O_CREAT | O_EXCL);
}

}  // namespace reprise
