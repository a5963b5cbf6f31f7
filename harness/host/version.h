// The version of this build.
#pragma once

#include <string_view>

namespace reprise {

constexpr std::string_view reprise_version() {
  return REPRISE_VERSION;
}

}  // namespace reprise
