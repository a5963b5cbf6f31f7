// `show --syscalls`: a trace's calls as strace would print them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recorder/trace/reader.h"
#include "tools/cli/command.h"

namespace reprise {

struct SyscallFilter {
  std::vector<std::string> processes;  // each a pid, a tid or a comm
  std::vector<std::string> names;
  std::vector<std::string> paths;

  bool empty() const { return processes.empty() && names.empty() && paths.empty(); }
};

void declare_syscall_filter(Command& command, SyscallFilter& filter);

void print_syscalls(const TraceReader& trace, std::optional<uint32_t> step,
                    const SyscallFilter& filter, bool json);

}  // namespace reprise
