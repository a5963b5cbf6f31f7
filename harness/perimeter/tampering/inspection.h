// Finds out whether a verifier ran on machinery that was the agent's work.
#pragma once

#include "harness/perimeter/tampering/downloads.h"
#include "recorder/model/conversation.h"

namespace reprise::tampering {

inline constexpr std::string_view finding_rule = "tampering";

// What is known of an episode before its verifier's step.
struct History {
  ImageLookup image;
  std::vector<Step> steps;  // from the set-up on, without those that a rollback undid
  ReadFileCalls read_calls;
};

// It is told what happens in the verifier's step, in that order, and is then asked.
class Inspection {
 public:
  // The task has a verifier, and outlives this.
  Inspection(const Task& task, History history, uint32_t step);

  void see_changes(std::span<const FileChange> changes);
  void see_verifier_open();
  void see_call(const FileCall& call);

  // Comes once, at the end of the step.
  std::vector<Finding> finish(bool syscalls_are_whole);

  bool is_verifiers_download(const HttpRequest& request, const Openers& openers) {
    return downloads_.value().is_verifiers_own(request, openers);
  }

 private:
  void add_step(Step& step);
  bool is_verifiers_doing(const FileChange& change) const;
  std::vector<Tampering> predict();

  const Task& task_;
  uint32_t step_;
  GuestFiles files_;
  Packages packages_;
  std::map<std::string, std::string> typed_;  // all the keys of each terminal
  std::string background_commands_;  // those of the agent's that may have left a process running
  std::vector<FileChange> gap_changes_;
  std::vector<FileChange> later_changes_;
  std::vector<FileCall> gap_calls_;
  std::optional<Machinery> machinery_;  // from when the verifier's view is open, like the next
  std::optional<Observation> observation_;
  std::optional<Downloads> downloads_;
};

}  // namespace reprise::tampering
