// How a batch's folder names the policies that its episodes were recorded under.
#pragma once

#include <string>
#include <vector>

namespace reprise {

// Both are empty if neither the user nor the suite has a policy.
struct PolicyDigest {
  // The default policy counts by its name, since its text changes with the version of Reprise.
  std::string current;

  // What version 0.1.0 stored for the same policies. It counted the text of its own default.
  std::string first;

  // `layers` are the texts of the policies, of which the first is the user's.
  static PolicyDigest of(const std::vector<std::string>& layers);
};

}  // namespace reprise
