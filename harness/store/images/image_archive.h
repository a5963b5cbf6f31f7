// Archives of images, as `docker save` writes them or in OCI's image layout.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/store/images/image.h"

namespace reprise {

struct Import {
  std::filesystem::path archive;    // a tar file, plain or compressed
  std::optional<std::string> name;  // instead of those in the archive
  bool replace = false;             // a different image that has the name
};

// One result for each name. Throws InputError.
std::vector<Image> import_images(const Store& store, const Import& request, const Caller& caller);

}  // namespace reprise
