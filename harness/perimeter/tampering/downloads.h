// Tells the verifier's own downloads from the requests of the agent's processes and of the code
// under test.
#pragma once

#include "harness/perimeter/tampering/observation.h"
#include "recorder/model/http_exchange.h"

namespace reprise::tampering {

// Whether this is the plain name of a program that fetches files or packages.
bool is_downloader(std::string_view name);

// Whether it is that of one that installs packages.
bool is_installer(std::string_view name);

class Downloads {
 public:
  // The observation is null where no syscalls show what the verifier did.
  Downloads(const Task& task, const GuestFiles& files, Packages& packages,
            const Observation* observation)
      : task_(task), files_(files), packages_(packages), observation_(observation) {}

  // Not if the agent wrote settings or a list of packages that the downloader goes by.
  bool is_verifiers_own(const HttpRequest& request, const Openers& openers);

 private:
  bool is_steered_by_agent(const Invocation& process);
  bool runs_tested_code(const Invocation& process) const;
  bool is_in_verifiers_text(const HttpRequest& request, std::span<const Invocation> line) const;

  const Task& task_;
  const GuestFiles& files_;
  Packages& packages_;
  const Observation* observation_;
  std::map<const void*, bool> has_agents_settings_;  // by downloader
};

}  // namespace reprise::tampering
