#include "tools/commands/commands.h"

namespace reprise {

void declare_scenario(Command& /*reprise*/) {}

}  // namespace reprise
