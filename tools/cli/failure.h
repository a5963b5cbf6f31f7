// The one place where an error becomes an exit status.
#pragma once

#include <string>

#include "tools/cli/command.h"

namespace reprise {

struct Failure {
  ExitStatus status;
  std::string message;
};

// For the exception that is being handled.
Failure current_failure();

}  // namespace reprise
