// The real side: the same image and daemon under podman, on the host's kernel and clock.
#pragma once

#include <memory>

#include "harness/machine/sandbox.h"
#include "harness/store/store.h"
#include "recorder/model/episode.h"

namespace reprise::container {

void prepare(const Store& store, Machine& machine, Provenance& provenance, const Caller& caller);

std::unique_ptr<Sandbox> start(const Store& store, const EpisodeHeader& header,
                               const SavedMachine* saved, const Caller& caller);

}  // namespace reprise::container
