#include "harness/machine/container/root_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include "harness/host/process.h"
#include "harness/store/entries.h"
#include "harness/store/images/erofs_to_tar.h"

namespace reprise::container {
namespace {

namespace fs = std::filesystem;

void unpack(const fs::path& image, const fs::path& work, const fs::path& folder,
            const Cancellation& cancellation) {
  const fs::path archive = work / "root.tar";
  erofs_to_tar(image, open_file(archive, O_WRONLY | O_CREAT).get(), cancellation);
  fs::create_directory(folder);
  run_program({.arguments = as_podman_root({"tar", "--extract", "--file", archive, "--directory",
                                            folder, "--same-permissions", "--same-owner",
                                            "--numeric-owner", "--xattrs", "--xattrs-include=*"})},
              cancellation);
}

}  // namespace

std::vector<std::string> as_podman_root(std::vector<std::string> command) {
  if (::geteuid() != 0) command.insert(command.begin(), {"podman", "--runtime", "runc", "unshare"});
  return command;
}

fs::path obtain_root_folder(const Store& store, const Sha256& image, const Caller& caller) {
  const fs::path entry = fs::path("roots") / image.hex();
  const fs::path folder = store.root() / entry;
  use_entry(store.root(), entry);
  const auto unpacked = [&](const std::string& /*value*/) { return fs::exists(folder); };
  store.remember("roots", image.hex(), caller, unpacked, [&] {
    caller.progress("unpacking the image for podman");
    const Scratch work = store.scratch();
    const fs::path holder = work.path() / "holder";
    fs::create_directory(holder);
    // The image's setuid programs are real here.
    fs::permissions(holder, fs::perms::owner_all);
    unpack(store.blob(image, "image"), work.path(), holder / "root", caller.cancellation);
    fs::create_directories(folder.parent_path());
    if (!fs::exists(folder)) fs::rename(holder, folder);
    return image.hex();
  });
  return folder / "root";
}

}  // namespace reprise::container
