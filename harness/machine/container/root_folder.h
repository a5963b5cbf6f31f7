// An image's root as a folder of the host's, which is how podman takes it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/store/store.h"

namespace reprise::container {

// The command, run where files have the owners that podman gives its containers.
std::vector<std::string> as_podman_root(std::vector<std::string> command);

// Unpacked on first use, into a folder of the store that only its owner may enter.
std::filesystem::path obtain_root_folder(const Store& store, const Sha256& image,
                                         const Caller& caller);

}  // namespace reprise::container
