// Debian's packages, from the mirror that the host is set up to use. Nothing here needs root or
// changes the host's apt.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/host/caller.h"

namespace reprise {

// "bookworm" or "trixie". Any other host is a HostError.
std::string host_release();

class Apt {
 public:
  // Fetches package lists of its own into `folder`, since the host's may be old or absent.
  Apt(const std::filesystem::path& folder, const Caller& caller);

  // Lines for a sources.list: the release, and its updates where the host follows them.
  std::vector<std::string> sources(const std::string& release) const;

  // What the host's apt needs to reach its mirror, in the form of apt.conf. It may hold passwords.
  std::string transport_settings() const;

  // The package that a metapackage of this suite stands for.
  std::string first_dependency(const std::string& package, const std::string& suite) const;

  std::filesystem::path download(const std::string& package, const std::string& suite) const;

 private:
  std::string run(std::vector<std::string> arguments) const;
  std::string with_update_failure(std::string message) const;

  std::filesystem::path folder_;
  Cancellation cancellation_;
  std::string update_failure_;
};

}  // namespace reprise
