// The process of `reprise serve` that a client talks to. Each episode has a worker process of its
// own, and the front routes lines between them and the client, without ever blocking on one.
#pragma once

#include <cstdint>

#include "harness/host/cancellation.h"

namespace reprise {

// Serves standard input and output until the client goes or `signalled` is cancelled, and returns
// once every worker has exited. It forks, so no other thread may have been started.
void serve_episodes(uint64_t max_episodes, const Cancellation& signalled);

}  // namespace reprise
