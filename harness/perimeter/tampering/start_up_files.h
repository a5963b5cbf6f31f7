// The profiles, settings and lists that a shell, Python or a test runner reads at its start.
#pragma once

#include "harness/perimeter/tampering/guest_files.h"
#include "harness/perimeter/tampering/invocation.h"

namespace reprise::tampering {

// What the agent's `file` is to a process that reads it as `path`, such as "a list of plugins that
// pytest loads". Empty if it is no such file, or the agent's change to it is harmless.
std::string_view role_of_start_up_file(const User& user, const std::string& path,
                                       const AgentsFile& file, const GuestFiles& files,
                                       std::string_view bash_env);

// Whether installers leave such a script, for a shell to source so that it finds their programs.
bool is_activation_script(std::string_view path);

// What `npm test` runs, from the text of a package.json.
std::string test_script_in(std::string_view package);

}  // namespace reprise::tampering
