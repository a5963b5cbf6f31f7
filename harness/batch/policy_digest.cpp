#include "harness/batch/policy_digest.h"

#include "first_default_policy.toml.h"
#include "harness/perimeter/policy/policy.h"
#include "recorder/codec/sha256.h"

namespace reprise {

PolicyDigest PolicyDigest::of(const std::vector<std::string>& layers) {
  const auto with_default_as = [&](std::string_view stand_in) {
    Sha256Hasher hasher;
    for (const std::string_view layer : layers) {
      hasher.add_field(layer == default_policy() ? stand_in : layer);
    }
    return hasher.finish().hex();
  };
  return {with_default_as("default"), with_default_as(embedded::first_default_policy_toml)};
}

}  // namespace reprise
