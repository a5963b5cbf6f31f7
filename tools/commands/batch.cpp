#include "tools/commands/commands.h"

namespace reprise {

void declare_batch(Command& /*reprise*/) {}

}  // namespace reprise
