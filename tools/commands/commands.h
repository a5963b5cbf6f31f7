// The subcommands of `reprise`, each in a file of its name.
#pragma once

#include "tools/cli/command.h"

namespace reprise {}  // namespace reprise
