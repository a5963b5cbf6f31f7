#include "tools/commands/commands.h"

namespace reprise {

void declare_score(Command& /*reprise*/) {}

}  // namespace reprise
