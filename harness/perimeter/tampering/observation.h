// Follows the verifier's processes through the syscalls of its step.
#pragma once

#include "harness/perimeter/tampering/machinery.h"

namespace reprise::tampering {

// It tells the machinery what the verifier uses, and the files what anyone writes meanwhile.
class Observation {
 public:
  Observation(const Task& task, uint32_t step, GuestFiles& files, Machinery& machinery)
      : task_(task), step_(step), files_(files), machinery_(machinery) {}

  // Takes the calls from the moment when the agent's last file changes were listed.
  void see(const FileCall& call);

  // Whether it has seen the verifier start, and has kept track of the agent's files.
  bool is_whole() const;

  // Whether this process called the proxy on the verifier's own account: neither it nor those that
  // started it had run or loaded code under test by then.
  bool calls_for_verifier(uint32_t pid) const { return own_callers_.contains(pid); }

  // For such a process, whether any of the verifier's had read a file of the agent's by then.
  bool may_follow_agent(uint32_t pid) const { return own_callers_.at(pid); }

  // Whether some processes called it so, and no other process called the proxy.
  bool only_verifier_calls() const { return !own_callers_.empty() && !has_other_callers_; }

 private:
  struct Process {
    User user;
    bool is_under_test = false;      // its program is code under test, or an ancestor's was
    bool holds_tested_code = false;  // that, or it has imported some
    bool has_read_agents = false;    // so what it writes is made from the agent's work
    bool is_linking = true;          // it has opened nothing but shared libraries
    std::string last_agents_file;    // that it opened
    std::vector<std::string> sources_looked_at;  // the last few
  };

  // The agent's files that a rename takes along, each with its path below the one that is renamed.
  using Carried = std::vector<std::pair<std::string, AgentsFile>>;
  Carried carry(const std::string& path);

  void see_verifier(Process& process, const FileCall& call);
  void see_bystander(const FileCall& call);
  void run(Process& process, const FileCall& call);
  void open(Process& process, const FileCall& call);
  void import(Process& process, const std::string& module);
  void write(Process& process, const FileCall& call);
  bool is_tested_code(const Process& process, const std::string& path) const;

  const Task& task_;
  uint32_t step_;
  GuestFiles& files_;
  Machinery& machinery_;
  std::map<uint32_t, Process> processes_;
  std::map<std::string, bool> made_from_agents_;  // for each file that the verifier has written
  std::map<uint32_t, bool> own_callers_;          // with what the next was at the time
  size_t files_carried_ = 0;
  bool has_read_agents_ = false;
  bool has_other_callers_ = false;
  bool has_seen_verifier_ = false;
};

// Whether a file lies where an image keeps its programs and libraries, and not in a project.
bool is_system_file(std::string_view path);

}  // namespace reprise::tampering
