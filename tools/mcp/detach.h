// A client kills its server a few seconds after disconnecting, and a verifier can take minutes. So
// the process that the client started only stands in front of the one that does the work.
#pragma once

#include <functional>

#include "tools/cli/command.h"

namespace reprise {

// Runs `work` in a child with a session of its own. Its argument is a descriptor that becomes
// readable when this process is signalled or killed. Both processes return, with the status of
// `work`; what it throws is thrown in the child. No other thread may have been started.
ExitStatus run_detached(const std::function<ExitStatus(int lifeline)>& work);

}  // namespace reprise
