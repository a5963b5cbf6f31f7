// The tcg back end: QEMU's emulator, made deterministic. The two functions are those of Backend.
#pragma once

#include <memory>

#include "harness/machine/sandbox.h"
#include "harness/store/store.h"
#include "recorder/model/episode.h"

namespace reprise::tcg {

void prepare(const Store& store, Machine& machine, Provenance& provenance, const Caller& caller);

std::unique_ptr<Sandbox> start(const Store& store, const EpisodeHeader& header,
                               const SavedMachine* saved, const Caller& caller);

}  // namespace reprise::tcg
