// An episode that is made up call by call, with a judge who watches it.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "harness/perimeter/policy/judge.h"
#include "recorder/syscalls/block.h"

namespace reprise {

inline FileChange made_link(const std::string& path, const std::string& target) {
  return {.path = path, .mode = S_IFLNK, .content = target};
}

class JudgedEpisode {
 public:
  explicit JudgedEpisode(std::string_view toml, const std::vector<FileChange>& setup = {})
      : judge_(read(toml), task_, merged_usr()) {
    judge_.see_setup({.changes = setup});
  }

  Judge& judge() { return judge_; }
  Thread& thread() { return thread_; }  // that makes the next call

  // The rules that were broken since this was last asked, joined by spaces.
  std::string broken() {
    std::string rules;
    for (const Breach& breach : judge_.take())
      rules += (rules.empty() ? "" : " ") + breach.rule->name;
    return rules;
  }

  std::string changes(const std::vector<FileChange>& files) {
    judge_.see_changes({.changes = files});
    return broken();
  }

  std::string tool(Tool tool, const std::string& path, const RealPath& real) {
    const Action action{.tool = tool, .path = path};
    judge_.see(action, {});
    judge_.see_file(real, {});
    return broken();
  }

  // The calls that follow are those of a child of the last process, or else of a new command.
  JudgedEpisode& starts(const std::string& program, bool as_child = false, size_t arguments = 1) {
    begin_process(as_child ? thread_.pid : 1);
    return runs(program, arguments);
  }

  // As the daemon does, with no birth on record.
  JudgedEpisode& starts_from_daemon(const std::string& program) {
    thread_ = next_thread(1, "reprise");
    return runs(program);
  }

  // The last process forks, and ends before its child first runs.
  JudgedEpisode& detaches() {
    call("fork", {}, {}, {}, last_pid_ + 1);
    begin_process(1);
    return *this;
  }

  JudgedEpisode& runs(const std::string& program, size_t arguments = 1) {
    call(
        "execve", {1, 1},
        {{.bytes = program},
         {.argument = 1, .kind = CaptureKind::string_list, .bytes = std::string(arguments, '\0')}});
    return *this;
  }

  JudgedEpisode& lists(const std::string& folder) {
    call("getdents64", {3}, {{.kind = CaptureKind::descriptor, .bytes = folder}});
    return *this;
  }

  std::string opens(const std::string& path, uint64_t flags = O_RDONLY,
                    const char* real = nullptr) {
    call("open", {1, flags}, {{.bytes = path}},
         {{.kind = CaptureKind::result_descriptor, .bytes = real != nullptr ? real : path}});
    return broken();
  }

 private:
  static Policy read(std::string_view toml) {
    Policy policy;
    policy.add_layer(toml, "p.toml", true);
    return policy;
  }

  static Links merged_usr() {
    using namespace std::string_view_literals;
    return Links("/bin\0usr/bin\0/lib\0usr/lib\0/var/run\0/run\0"sv);
  }

  Thread next_thread(uint32_t parent, const char* comm) {
    ++last_pid_;
    return {.pid = last_pid_, .tid = last_pid_, .parent_pid = parent, .comm = comm};
  }

  void begin_process(uint32_t parent) {
    thread_ = next_thread(parent, "sh");
    block_.add({.kind = EventKind::birth, .call = block_.next_call(), .thread = thread_});
  }

  void call(std::string_view name, const std::array<uint64_t, 6>& arguments,
            std::vector<Capture> at_entry, std::vector<Capture> at_exit = {}, int64_t result = 0) {
    const uint64_t number = block_.next_call();
    block_.add({.call = number,
                .thread = thread_,
                .number = find_syscall(Abi::x86_64, name)->x86_64,
                .arguments = arguments,
                .captures = std::move(at_entry)});
    block_.add({.kind = EventKind::exit,
                .call = number,
                .thread = thread_,
                .result = result,
                .captures = std::move(at_exit)});
    judge_.see_syscalls(block_.finish());
  }

  Task task_{.workdir = "/app"};
  Judge judge_;
  BlockBuilder block_;
  uint32_t last_pid_ = 2;
  Thread thread_{.pid = 2, .tid = 2, .parent_pid = 1, .comm = "sshd"};  // the set-up started it
};

}  // namespace reprise
