// Reads an image's root back, for a back end that cannot mount it.
#pragma once

#include <filesystem>
#include "harness/host/cancellation.h"

namespace reprise {

// The image has the layout of erofs.h, and may come from anyone. Each path in the archive lies
// under the folders before it, and appears once. Throws DamagedData and Interrupted.
void erofs_to_tar(const std::filesystem::path& image, int output_descriptor,
                  const Cancellation& cancellation);

}  // namespace reprise
