// Where the layers of a policy come from. Each function checks what it reads, and throws
// InputError.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace reprise {

// The value of --policy: a file, `default` or `none`.
std::string read_users_policy(const std::string& name);

// The `allowed_hosts` of what that has returned.
std::vector<std::string> hosts_of_users_policy(const std::string& text);

std::string read_suites_policy(const std::filesystem::path& file);

// The folder's policy.toml, unless the folder is a scenario, whose own that would be.
std::optional<std::filesystem::path> find_suites_policy(const std::filesystem::path& folder);

}  // namespace reprise
