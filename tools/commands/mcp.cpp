#include "tools/commands/commands.h"

namespace reprise {

void declare_mcp(Command& /*reprise*/) {}

}  // namespace reprise
