// Files of this host on their way into a guest.
#pragma once

#include <filesystem>
#include <vector>

#include "recorder/model/action.h"

namespace reprise {

// A file, or a folder and all in it, as it is to lie at `guest_path`. A folder comes before what it
// holds. Only `source` itself is followed if it is a link. Throws InputError.
std::vector<GuestFile> read_host_files(const std::filesystem::path& source,
                                       const std::filesystem::path& guest_path);

}  // namespace reprise
