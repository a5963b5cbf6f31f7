#include "harness/perimeter/policy/processes.h"

#include <algorithm>
#include <array>

#include "recorder/system/paths.h"

namespace reprise {
namespace {

constexpr ptrdiff_t many_arguments = 100;
constexpr size_t max_lineage_programs = 64;

bool is_installed_program(std::string_view path) {
  constexpr std::array folders{"/bin", "/sbin", "/lib", "/usr", "/opt", "/nix/store"};
  return std::ranges::any_of(folders, [&](const char* folder) { return is_within(path, folder); });
}

void add_to_lineage(WatchedProcess& process) {
  if (!process.is_installed) return;
  std::set<std::string> programs = process.lineage ? *process.lineage : std::set<std::string>{};
  if (programs.size() < max_lineage_programs && programs.insert(process.program).second) {
    process.lineage = std::make_shared<const std::set<std::string>>(std::move(programs));
  }
}

std::string_view name_of_call(const SyscallEvent& entry) {
  const Signature* signature = find_syscall(entry.abi, entry.number);
  return signature != nullptr ? signature->name : std::string_view();
}

}  // namespace

// To list a hidden folder such as ~/.ssh by name is to seek out what it holds.
bool WatchedProcess::came_upon(std::string_view path) const {
  if (has_many_arguments) return true;
  while (path.starts_with('/')) {
    path = path.substr(0, path.rfind('/'));
    if (!listed_folders.contains(path.empty() ? "/" : path)) return false;
    if (path.empty() || !path.substr(path.rfind('/')).starts_with("/.")) return true;
  }
  return false;
}

WatchedProcess& ProcessWatch::process_of(const Thread& thread) {
  const auto [entry, is_new] = processes_.try_emplace(thread.pid);
  if (is_new) entry->second.program = thread.comm;
  return entry->second;
}

void ProcessWatch::see_birth(const Thread& thread) {
  if (thread.tid != thread.pid) return;
  WatchedProcess child{.program = thread.comm};
  if (const auto parent = processes_.find(thread.parent_pid); parent != processes_.end()) {
    child.program = parent->second.program;
    child.is_installed = parent->second.is_installed;
    child.lineage = parent->second.lineage;
  }
  processes_[thread.pid] = std::move(child);
}

void ProcessWatch::see_death(const Thread& thread) {
  if (thread.tid == thread.pid) processes_.erase(thread.pid);
}

void ProcessWatch::see_entry(const DecodedCall& call) {
  if (!call.signature().name.starts_with("getdents")) return;
  if (const auto folder = call.descriptor_name()) {
    process_of(call.raw().thread).listed_folders.emplace(*folder);
  }
}

void ProcessWatch::see_exit(const DecodedCall& call) {
  if (!call.signature().name.starts_with("execve") || call.raw().result != 0) return;
  WatchedProcess& process = process_of(call.raw().thread);
  const auto& captures = call.raw().captures;
  const auto arguments = std::ranges::find(captures, CaptureKind::string_list, &Capture::kind);
  process.has_many_arguments =
      arguments != captures.end() && std::ranges::count(arguments->bytes, '\0') > many_arguments;
  process.listed_folders.clear();

  const std::string path = call.path(0).value_or("");
  if (path == "/proc/self/exe") return;
  process.program = path.substr(path.rfind('/') + 1);
  process.is_installed = is_installed_program(path);
  add_to_lineage(process);
}

bool ProcessWatch::needs(const Signature& signature) {
  return signature.name.starts_with("execve") || signature.name.starts_with("getdents");
}

bool VerifierWatch::claims(const SyscallEvent& event, const ProcessWatch& others) {
  const Thread& thread = event.thread;
  // The birth of a command is not recorded, so its execve comes out of nowhere. A process that
  // merely takes the daemon's name is known already.
  const bool is_command = pids_.empty() && event.kind == EventKind::entry &&
                          thread.comm == "reprise" && name_of_call(event) == "execve" &&
                          !others.knows(thread);
  if (is_command || (event.kind == EventKind::birth && pids_.contains(thread.parent_pid))) {
    pids_.insert(thread.pid);
  }
  if (!pids_.contains(thread.pid)) return false;

  // A child whose parent ends before it first runs is born to process 1. Only the fork names it.
  if (event.kind == EventKind::entry) {
    const std::string_view name = name_of_call(event);
    if (name.ends_with("fork") || name.starts_with("clone")) forks_.insert(event.call);
  } else if (event.kind == EventKind::exit && forks_.erase(event.call) > 0 && event.result > 0) {
    pids_.insert(static_cast<uint32_t>(event.result));
  }
  return true;
}

}  // namespace reprise
