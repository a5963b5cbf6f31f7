// The `dir:` form in which skopeo and buildah take and give an image: manifest.json, and each blob
// under its hash.
#pragma once

#include <filesystem>

#include "harness/store/images/oci.h"

namespace reprise {

// Throws DamagedData.
OciImage read_image_folder(const Store& store, const std::filesystem::path& folder,
                           const Cancellation& cancellation);

// The blobs are links into the store.
void write_image_folder(const Store& store, const OciImage& image,
                        const std::filesystem::path& folder);

}  // namespace reprise
