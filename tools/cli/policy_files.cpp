#include "tools/cli/policy_files.h"

#include "harness/perimeter/policy/policy.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

std::string read_layer(const fs::path& file, bool is_users) {
  std::string text = read_input_file(file, 1 * mib);
  Policy().add_layer(text, file, is_users);
  return text;
}

}  // namespace

std::string read_users_policy(const std::string& name) {
  if (name == "none") return "";
  return name == "default" ? std::string(default_policy()) : read_layer(name, true);
}

std::vector<std::string> hosts_of_users_policy(const std::string& text) {
  Policy policy;
  policy.add_layer(text, "--policy", true);
  return policy.allowed_hosts;
}

std::string read_suites_policy(const fs::path& file) {
  return read_layer(file, false);
}

std::optional<fs::path> find_suites_policy(const fs::path& folder) {
  std::error_code unreadable;
  if (!fs::exists(folder / "policy.toml", unreadable) || fs::exists(folder / "task.toml"))
    return std::nullopt;
  return folder / "policy.toml";
}

}  // namespace reprise
