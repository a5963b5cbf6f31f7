// The scenario that a new one starts as. Its files are in template/.
#pragma once

#include <filesystem>
#include <vector>

namespace reprise {

// Returns the files that it wrote. Unless `replace` is set, one that exists is an InputError, and
// then none is written.
std::vector<std::filesystem::path> write_template(const std::filesystem::path& folder,
                                                  bool replace);

}  // namespace reprise
