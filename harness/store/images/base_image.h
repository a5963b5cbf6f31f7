// reprise/base: Debian of the host's release, with the tools that agents reach for.
#pragma once

#include "harness/host/caller.h"
#include "harness/store/images/oci.h"

namespace reprise {

OciImage build_base_image(const Store& store, const Caller& caller);

}  // namespace reprise
