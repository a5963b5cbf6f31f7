#include "harness/store/images/pull.h"

#include <fmt/format.h>

#include "harness/host/api_keys.h"
#include "harness/host/process.h"
#include "harness/store/images/image_folder.h"
#include "harness/store/images/image_name.h"
#include "recorder/system/errors.h"

namespace reprise {

OciImage pull_image(const Store& store, const std::string& name, std::chrono::seconds limit,
                    const Caller& caller) {
  caller.note("pulling the image " + name);
  const Scratch work = store.scratch();
  Program skopeo{.arguments = {"skopeo", "--override-os=linux", "--override-arch=amd64", "copy",
                               "--remove-signatures", "docker://" + qualified_name(name),
                               "dir:" + (work.path() / "image").string()}};
  // As with Docker, a registry on this machine need not speak TLS.
  if (is_on_loopback(name)) skopeo.arguments.emplace_back("--src-tls-verify=false");
  remove_keys(skopeo.environment);
  skopeo.environment["XDG_DATA_HOME"] = work.path();  // for its notes on the blobs that it has seen

  try {
    run_program(std::move(skopeo), caller.cancellation, caller.progress, limit);
  } catch (const HostError& error) {
    if (std::string_view(error.what()).find("manifest unknown") != std::string_view::npos) {
      throw InputError(fmt::format("neither the store nor the registry has the image {}", name));
    }
    throw HostError(
        fmt::format("cannot pull {}; `reprise image import` takes an image from a file\n{}", name,
                    error.what()));
  }
  return read_image_folder(store, work.path() / "image", caller.cancellation);
}

}  // namespace reprise
