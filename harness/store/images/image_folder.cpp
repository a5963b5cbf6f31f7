#include "harness/store/images/image_folder.h"

#include <nlohmann/json.hpp>

#include "harness/store/images/oci_json.h"
#include "recorder/system/files.h"

namespace reprise {

namespace fs = std::filesystem;
using Json = nlohmann::json;

OciImage read_image_folder(const Store& store, const fs::path& folder,
                           const Cancellation& cancellation) {
  return store_manifest(
      store, read_json(folder / "manifest.json"),
      [&](const Sha256& blob) { return folder / blob.hex(); }, cancellation);
}

void write_image_folder(const Store& store, const OciImage& image, const fs::path& folder) {
  fs::create_directories(folder);
  const auto copy = [&](const Sha256& blob, const char* media_type) {
    const fs::path file = store.blob(blob, "image layer");
    if (!fs::exists(folder / blob.hex())) fs::copy_file(file, folder / blob.hex());
    return Json{{"mediaType", media_type},
                {"digest", "sha256:" + blob.hex()},
                {"size", fs::file_size(file)}};
  };
  // Docker's form, since OCI's would lose the SHELL that an image hands on.
  Json manifest{{"schemaVersion", 2},
                {"mediaType", "application/vnd.docker.distribution.manifest.v2+json"},
                {"config", copy(image.config, "application/vnd.docker.container.image.v1+json")},
                {"layers", Json::array()}};
  for (const Sha256& layer : image.layers) {
    manifest["layers"].push_back(copy(layer, "application/vnd.docker.image.rootfs.diff.tar"));
  }
  write_file(folder / "manifest.json", manifest.dump());
}

}  // namespace reprise
