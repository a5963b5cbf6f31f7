// reprise/base: Debian of the host's release, with the tools that agents reach for.
#pragma once

#include "harness/host/notify.h"
#include "harness/images/oci.h"

namespace reprise {

OciImage build_base_image(const Store& store, const Notify& notify);

}  // namespace reprise
