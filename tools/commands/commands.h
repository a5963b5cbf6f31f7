// The subcommands of `reprise`, each in a file of its name.
#pragma once

#include "tools/cli/command.h"

namespace reprise {

void declare_batch(Command& reprise);
void declare_doctor(Command& reprise);
void declare_export(Command& reprise);
void declare_fidelity(Command& reprise);
void declare_image(Command& reprise);
void declare_mcp(Command& reprise);
void declare_replay(Command& reprise);
void declare_run(Command& reprise);
void declare_scenario(Command& reprise);
void declare_score(Command& reprise);
void declare_show(Command& reprise);
void declare_sql(Command& reprise);
void declare_verify(Command& reprise);

}  // namespace reprise
