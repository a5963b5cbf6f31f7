// What `reprise` does when another has started it as a worker.

#include "harness/batch/worker.h"

#include <array>

#include "harness/batch/batch.h"
#include "replay/audit/audit.h"
#include "replay/audit/scenario_check.h"
#include "replay/rerun/folder.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"

namespace reprise {

ExitStatus be_worker() {
  const std::array works{&audit_work,          &regrade_work, &replay_work, &rerun_work,
                         &scenario_check_work, &trial_work,   &verify_work};
  const WorkData assignment = read_assignment();
  const Caller caller{.note = print_error};
  cancel_on_signals(caller.cancellation);
  do_assignment(assignment, works, caller);
  return ExitStatus::done;
}

}  // namespace reprise
