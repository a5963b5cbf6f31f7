#include "tools/commands/commands.h"

namespace reprise {

void declare_image(Command& /*reprise*/) {}

}  // namespace reprise
