#include "harness/store/images/base_image.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>

#include "finish_base.sh.h"
#include "harness/host/process.h"
#include "harness/store/images/apt.h"
#include "harness/store/images/image.h"
#include "harness/store/user_namespace.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr std::array packages{"bc",       "bsdextrautils",
                              "bzip2",    "ca-certificates",
                              "cpio",     "curl",
                              "file",     "gawk",
                              "gcc",      "git",
                              "iproute2", "jq",
                              "less",     "libc6-dev",
                              "make",     "ncal",
                              "patch",    "procps",
                              "psmisc",   "python-is-python3",
                              "python3",  "python3-pytest",
                              "rename",   "sqlite3",
                              "strace",   "tree",
                              "unzip",    "xxd",
                              "xz-utils", "zip"};

// mmdebstrap's own unshare mode works under a subordinate id, which cannot enter a private home.
// In our namespace root is the user, so the store is within reach.
std::vector<std::string> with_privileges(std::vector<std::string> command) {
  if (::geteuid() == 0) {
    // Mounts that a killed build left would lead the next sweep into the host's /dev.
    command.insert(command.begin() + 1, {"--mode=root", "--skip=chroot/mount"});
  } else if (has_user_namespace()) {
    command.insert(command.begin() + 1, "--mode=root");
    return in_user_namespace(command);
  } else {
    command.insert(command.begin() + 1, "--mode=fakechroot");
  }
  return command;
}

// Only what apt needs to reach the mirror, so that nothing else of the user's shapes the image.
Environment build_environment(const fs::path& temporary) {
  Environment environment = host_environment();
  std::erase_if(environment,
                [](const auto& variable) { return !variable.first.ends_with("_proxy"); });
  environment["PATH"] = default_search_path;
  environment["TMPDIR"] = temporary;
  return environment;
}

}  // namespace

OciImage build_base_image(const Store& store, const Caller& caller) {
  const std::string release = host_release();
  caller.note(fmt::format("building the image {} from Debian {} (only once; about two minutes)",
                          base_image_name, release));
  const Scratch work = store.scratch();
  const Apt apt(work.path() / "apt", caller);
  write_file(work.path() / "transport.conf", apt.transport_settings());
  write_file(work.path() / "sources.list",
             fmt::format("{}\n", fmt::join(apt.sources(release), "\n")));
  const fs::path finish = work.path() / "finish";
  write_file(finish, embedded::finish_base_sh);
  fs::permissions(finish, fs::perms::owner_all);

  const fs::path layer = work.path() / "layer.tar";
  const Descriptor sources = open_file(work.path() / "sources.list", O_RDONLY);
  const Program mmdebstrap{
      .arguments =
          with_privileges({"mmdebstrap", "--verbose", "--variant=minbase", "--architectures=amd64",
                           fmt::format("--include={}", fmt::join(packages, ",")),
                           "--aptopt=" + (work.path() / "transport.conf").string(),
                           "--customize-hook=" + finish.string(), release, layer, "-"}),
      .environment = build_environment(work.path()),
      .descriptors = {{0, sources.get()}}};
  run_program(mmdebstrap, caller.cancellation, caller.progress);

  return single_layer_image(store, store.adopt(layer),
                            {{"PATH", std::string(default_search_path)}, {"LANG", "C.UTF-8"}});
}

}  // namespace reprise
