// Executes a trace again and compares every step.
#pragma once

#include <optional>

#include "harness/host/ssh_signature.h"
#include "harness/machine/history/divergence.h"
#include "harness/machine/history/mode.h"
#include "harness/store/store.h"
#include "recorder/trace/destination.h"
#include "recorder/trace/reader.h"

namespace reprise {

// A second trace to write, with another amount of I/O. It is kept only if the replay is exact.
struct ReplayCopy {
  TraceDestination destination;
  uint64_t max_data_bytes = head_data_bytes;
  std::optional<SigningKey> signing_key;
};

struct ReplayResult {
  uint32_t steps = 0;  // that were the same, with the set-up and the verifier
  std::optional<Divergence> divergence;
};

// Verifies the trace first, so a damaged or forged one is DamagedData and never a divergence.
ReplayResult replay_trace(const Store& store, const TraceReader& trace, const Caller& caller,
                          const std::optional<ReplayCopy>& copy = std::nullopt,
                          Checkpoints checkpoints = Checkpoints::none);

}  // namespace reprise
