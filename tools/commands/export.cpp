#include "tools/commands/commands.h"

namespace reprise {

void declare_export(Command& /*reprise*/) {}

}  // namespace reprise
