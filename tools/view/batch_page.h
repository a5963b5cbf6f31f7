// The page of a folder of episodes.
#pragma once

#include <filesystem>
#include <optional>

#include "recorder/output/output_file.h"
#include "scoring/report/sample_set.h"

namespace reprise {

// Unreadable traces are listed on the page and left out. They are among the caveats.
Caveats write_batch_page(const std::filesystem::path& folder,
                         const std::optional<std::filesystem::path>& real_folder,
                         const OutputDestination& destination);

}  // namespace reprise
