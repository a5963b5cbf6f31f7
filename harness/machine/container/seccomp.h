#pragma once

#include <string>

namespace reprise::container {

// Podman's seccomp profile, as JSON, less what it allows and Docker's does not.
std::string docker_like_seccomp_profile();

}  // namespace reprise::container
