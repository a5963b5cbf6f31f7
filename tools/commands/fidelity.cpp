#include "tools/commands/commands.h"

namespace reprise {

void declare_fidelity(Command& /*reprise*/) {}

}  // namespace reprise
