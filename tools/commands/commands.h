// The subcommands of `reprise`, each in a file of its name.
#pragma once

#include "tools/cli/command.h"

namespace reprise {

void declare_export(Command& reprise);
void declare_image(Command& reprise);
void declare_mcp(Command& reprise);
void declare_scenario(Command& reprise);
void declare_sql(Command& reprise);

}  // namespace reprise
