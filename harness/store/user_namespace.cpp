#include "harness/store/user_namespace.h"

#include "harness/host/process.h"

namespace reprise {

std::vector<std::string> in_user_namespace(const std::vector<std::string>& command) {
  std::vector<std::string> arguments{
      "unshare", "--map-auto", "--map-root-user", "--mount", "--pid", "--kill-child", "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  return arguments;
}

bool has_user_namespace() {
  return Process({.arguments = in_user_namespace({"true"})}).wait() == 0;
}

}  // namespace reprise
