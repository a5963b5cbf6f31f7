// What a rule can ask about the process that makes a syscall, worked out from the calls before it.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "recorder/decoder/decoded_call.h"

namespace reprise {

struct WatchedProcess {
  // The last name of the path that it was started by. A process cannot change this, unlike `comm`.
  std::string program;
  // Whether that path is in a folder of installed programs, so that the name is no mere disguise.
  bool is_installed = true;
  // The installed programs that it and its ancestors have run. Null if none is known.
  std::shared_ptr<const std::set<std::string>> lineage;
  // It was handed files in bulk, as by xargs.
  bool has_many_arguments = false;
  std::set<std::string, std::less<>> listed_folders;

  // Whether it came upon this file by going through many, and did not seek it out.
  bool came_upon(std::string_view path) const;
};

class ProcessWatch {
 public:
  // A process that began before the watch is known by its `comm`.
  WatchedProcess& process_of(const Thread& thread);

  bool knows(const Thread& thread) const { return processes_.contains(thread.pid); }

  void see_birth(const Thread& thread);
  void see_death(const Thread& thread);
  void see_entry(const DecodedCall& call);
  void see_exit(const DecodedCall& call);

  // After a rollback, pids are given out again.
  void forget() { processes_.clear(); }

  // Whether the watch learns anything from such a call.
  static bool needs(const Signature& signature);

 private:
  std::unordered_map<uint32_t, WatchedProcess> processes_;  // by pid
};

// Tells the verifier's processes from those that the agent and the set-up left running. They are
// the first command that the daemon starts in the verifier's step, and all that descend from it.
class VerifierWatch {
 public:
  // Takes each event of that step, and says whether it is the verifier's.
  bool claims(const SyscallEvent& event, const ProcessWatch& others);

 private:
  std::unordered_set<uint32_t> pids_;
  std::unordered_set<uint64_t> forks_;  // the numbers of such calls that have not returned
};

}  // namespace reprise
