#include "harness/store/images/apt.h"

#include <fmt/format.h>

#include <set>
#include <sstream>

#include "harness/host/process.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// The word that follows `label` at the start of a line.
std::string field(const std::string& text, const std::string& label) {
  const size_t start = ("\n" + text).find("\n" + label);
  std::string word;
  if (start != std::string::npos) std::istringstream(text.substr(start + label.size())) >> word;
  return word;
}

}  // namespace

std::string host_release() {
  std::string release = field(read_file("/etc/os-release"), "VERSION_CODENAME=");
  if (release != "bookworm" && release != "trixie") {
    throw HostError(
        "the kernel and the base image are made from Debian's packages, which needs "
        "a host with Debian 12 or 13; a store made on one can be copied here");
  }
  return release;
}

Apt::Apt(const fs::path& folder, const Caller& caller)
    : folder_(folder), cancellation_(caller.cancellation) {
  fs::create_directories(folder / "lists/partial");
  fs::create_directories(folder / "cache/archives/partial");
  // The hooks would refresh the host's own caches, and apt's user cannot enter this folder.
  write_file(folder / "apt.conf", fmt::format(R"(
    Dir::State::Lists "{0}/lists";
    Dir::Cache "{0}/cache";
    Dir::Cache::pkgcache "pkgcache.bin";
    Acquire::GzipIndexes "false";
    Acquire::Languages "none";
    APT::Sandbox::User "root";
    #clear APT::Update::Pre-Invoke;
    #clear APT::Update::Post-Invoke;
    #clear APT::Update::Post-Invoke-Success;
  )",
                                              folder.string()));
  caller.progress("fetching Debian's package lists");
  try {
    run({"apt-get", "update", "--error-on=any"});
  } catch (const HostError& error) {
    // A source that is not Debian's may be the only one that failed.
    update_failure_ = error.what();
  }
}

std::vector<std::string> Apt::sources(const std::string& release) const {
  std::istringstream targets(run({"apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)",
                                  "Identifier: Packages", "Origin: Debian", "Component: main"}));
  std::set<std::string> wanted{release, release + "-updates", release + "-security"};
  std::vector<std::string> lines;
  for (std::string line; std::getline(targets, line);) {
    std::string suite;
    std::string mirror;
    std::istringstream(line) >> suite >> mirror;
    if (wanted.erase(suite) > 0) lines.push_back(fmt::format("deb {} {} main", mirror, suite));
  }
  if (wanted.contains(release)) {
    throw HostError(with_update_failure("apt reaches no mirror of Debian " + release));
  }
  return lines;
}

std::string Apt::transport_settings() const {
  return run({"apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https",
              "Acquire::Check-Date", "Acquire::Check-Valid-Until", "Acquire::ForceIPv4",
              "Acquire::ForceIPv6", "Acquire::Retries"}) +
         "Dir::Etc::netrc \"/etc/apt/auth.conf\";\n"
         "Dir::Etc::netrcparts \"/etc/apt/auth.conf.d\";\n";
}

std::string Apt::first_dependency(const std::string& package, const std::string& suite) const {
  try {
    std::string dependency = field(run({"apt-cache", "show", package + "/" + suite}), "Depends:");
    if (!dependency.empty()) return dependency;
  } catch (const HostError& error) {
    if (update_failure_.empty()) throw;
  }
  throw HostError(with_update_failure(
      fmt::format("apt finds no {} in {}; tools/setup adds that source", package, suite)));
}

fs::path Apt::download(const std::string& package, const std::string& suite) const {
  const fs::path target = folder_ / package;
  fs::create_directory(target);
  run({"env", "--chdir", target, "apt-get", "download", package + "/" + suite});
  return fs::directory_iterator(target)->path();
}

std::string Apt::run(std::vector<std::string> arguments) const {
  arguments.insert(arguments.end(), {"--config-file", folder_ / "apt.conf"});
  Program program{.arguments = std::move(arguments)};
  program.environment["LC_ALL"] = "C";
  return run_program(std::move(program), cancellation_);
}

std::string Apt::with_update_failure(std::string message) const {
  if (!update_failure_.empty()) message += "\n" + update_failure_;
  return message;
}

}  // namespace reprise
