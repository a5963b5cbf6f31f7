#include "tools/commands/commands.h"

namespace reprise {

void declare_sql(Command& /*reprise*/) {}

}  // namespace reprise
