// The kvm back end: QEMU on the host's CPUs. The two functions are those of Backend.
#pragma once

#include <memory>

#include "harness/machine/sandbox.h"
#include "harness/store/store.h"
#include "recorder/model/episode.h"

namespace reprise::kvm {

void prepare(const Store& store, Machine& machine, Provenance& provenance, const Caller& caller);

std::unique_ptr<Sandbox> start(const Store& store, const EpisodeHeader& header,
                               const SavedMachine* saved, const Caller& caller);

}  // namespace reprise::kvm
