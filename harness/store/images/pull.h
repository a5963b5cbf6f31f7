// Images from a registry, through skopeo and with the user's settings and logins for it.
#pragma once

#include <chrono>
#include <string>

#include "harness/host/caller.h"
#include "harness/store/images/oci.h"

namespace reprise {

// `name` is canonical.
OciImage pull_image(const Store& store, const std::string& name, std::chrono::seconds limit,
                    const Caller& caller);

}  // namespace reprise
