// What commands see of the file system. Each function runs in a new process, and sets up the mount
// namespace that this process then holds open.
#pragma once

namespace reprise::guest {

// The image as the root, with a container's /proc, /sys and /dev. For the first process of new PID,
// mount and cgroup namespaces.
void build_agent_view();

// The same, but that its /tests and the verifier's folders under /logs are its own. For a process
// that starts in the agent's view while the agent's processes are frozen.
void build_verifier_view();

}  // namespace reprise::guest
