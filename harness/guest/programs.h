// What the daemon's child does for a command, once it is in the command's namespaces.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "recorder/model/step.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/system/descriptor.h"

namespace reprise::guest {

// A Command, copied out of the mailbox, which a child does not inherit.
struct Invocation {
  explicit Invocation(wire::Command::Reader command);

  // Whether the program is one that tells the host its real path.
  bool names_file() const;

  wire::Command::Program program;
  std::string argument;
  uint32_t mode;
  bool as_verifier;
  std::string cwd;
  bool cwd_is_default;
  std::string user;
  std::vector<std::string> environment;
};

// Returns the exit status, unless the program is a shell that starts. `path_socket` is the
// program's end of a PathSocket, if it names a file.
int run_program(const Invocation& invocation, std::span<const FileChange> last_changes,
                const Descriptor& path_socket);

}  // namespace reprise::guest
