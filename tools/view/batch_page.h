// The page of a folder of episodes.
#pragma once

#include <filesystem>
#include <optional>

#include "tools/cli/command.h"
#include "replay/export/output_file.h"

namespace reprise {

// Unreadable traces are listed on the page and left out. The status is as `score` gives it.
ExitStatus write_batch_page(const std::filesystem::path& folder,
                            const std::optional<std::filesystem::path>& real_folder,
                            const OutputDestination& destination);

}  // namespace reprise
