// What commands count on in their root, whatever the image.
#pragma once

#include <array>
#include <filesystem>
#include <string_view>

namespace reprise::guest {

// A command runs in the first of these that the image has.
inline constexpr std::array shells = {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash",
                                      "/bin/sh"};

inline constexpr std::string_view host_name = "reprise";

// The task's tests are laid over whatever this holds.
inline constexpr const char* tests_folder = "/tests";

// These start empty for the verifier: the first for its reward, and the second for what the harness
// tells it about the episode.
inline constexpr std::array verifier_folders = {"/logs/verifier", "/logs/episode"};

bool has_shell(const std::filesystem::path& root);

// Makes those that are missing. Links in the image are replaced, not followed.
void make_expected_folders(const std::filesystem::path& root);

// The same with the tests' folder and those under /logs, in this process's root. What became of the
// others, such as /tmp, is for the verifier to judge.
void make_verifier_folders();

// Whether it is one of `verifier_folders`, or under one.
bool is_verifiers_own(std::string_view path);

void replace_file(const std::filesystem::path& path, std::string_view text);

// /etc/hosts, and the file by which programs tell that they are in Docker.
void write_container_files(const std::filesystem::path& root);

}  // namespace reprise::guest
