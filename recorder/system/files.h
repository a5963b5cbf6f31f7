// Whole files, by path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace reprise {

// For the harness's own files: a failure is a HostError.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

// For a file that the user named: a failure, or a size past the limit, is an InputError.
std::string read_input_file(const std::filesystem::path& path, uint64_t max_bytes);

}  // namespace reprise
