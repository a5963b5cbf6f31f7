// How `score`, `fidelity` and `view` tell of the traces that they left out or doubt.
#pragma once

#include <algorithm>

#include "scoring/report/sample_set.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace reprise {

// Returns the worst status that an unreadable trace calls for.
inline ExitStatus print_caveats(const Caveats& caveats) {
  for (const std::string& message : caveats.messages()) print_error(message);
  ExitStatus status = ExitStatus::done;
  for (const UnreadableTrace& file : caveats.unreadable) {
    try {
      std::rethrow_exception(file.cause);
    } catch (const std::exception&) {
      status = std::max(status, current_failure().status);
    }
  }
  return status;
}

}  // namespace reprise
