#include "replay/resume.h"

#include <fmt/format.h>

#include "harness/machine/backends.h"
#include "harness/host/version.h"
#include "harness/store/trace_notes.h"
#include "replay/verify/verify.h"

namespace reprise {

void check_resumable(const TraceReader& trace, uint64_t step) {
  const std::string name = trace.path().string();
  if (const Backend& backend = find_backend(trace.header().spec.backend); !backend.restores) {
    throw InputError(
        fmt::format("{}: the back end {} cannot go back to a step; `reprise rerun --backend tcg` "
                    "records its actions on one that can",
                    name, backend.name));
  }
  if (trace.step_count() == 0) throw InputError(name + " has no steps");
  if (step >= trace.step_count()) {
    throw InputError(fmt::format("{} has no step {}: its steps are 0 to {}", name, step,
                                 trace.step_count() - 1));
  }
  if (trace.step(step).result.ending == Ending::panicked) {
    throw InputError(fmt::format("{}: the machine crashed in step {}", name, step));
  }
}

EpisodeHeader fork_header(const TraceReader& parent, uint64_t step) {
  check_resumable(parent, step);
  if (parent.step(step).kind == StepKind::verifier) {
    throw InputError(fmt::format("{}: step {} is the verifier's, and no episode goes on after that",
                                 parent.path().string(), step));
  }
  EpisodeHeader header = parent.header();
  header.origin = {.kind = Origin::Kind::fork,
                   .name = parent.path().filename(),
                   .chain = parent.chain(),
                   .step = static_cast<uint32_t>(step)};
  header.provenance.reprise_version = reprise_version();
  header.provenance.recorded_at =
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return header;
}

Resumption::Resumption(const Store& store, const TraceReader& trace, HostSettings settings,
                       const Caller& caller)
    : store_(store),
      trace_(trace),
      notify_(caller),
      settings_(std::move(settings)),
      timeline_(store, trace.header(), settings_.checkpoints, caller) {
  settings_.recorded = &trace;
}

StepRunner& Resumption::look_at(uint64_t step, const EpisodeHeader& header) {
  go_to(step);
  return go_on(step, discarded_.emplace(step + 1), header);
}

StepRunner& Resumption::fork_at(uint64_t step, const TraceDestination& destination,
                                const EpisodeHeader& header) {
  destination.check();
  // The fork's new chain would vouch for any damage that it copied.
  verify_episode(trace_);
  go_to(step);
  note_trace(store_, destination.path, header.machine);
  TraceWriter& fork = fork_.emplace(destination, header);
  RecordCursor records(trace_.database(), "kind != 'header'");
  while (fork.step_count() <= step) {
    const Record* record = records.next();
    fork.add(record->kind, record->bytes);
  }
  return go_on(step, fork, header);
}

void Resumption::go_to(uint64_t step) {
  check_resumable(trace_, step);
  steps_.reset();
  try {
    timeline_.go_to(trace_.database(), step);
  } catch (const StateNotReached&) {
    // Damage is the likelier cause, but looking for it first would take time for every step.
    verify_episode(trace_);
    throw;
  }
  note_trace(store_, trace_.path(), trace_.header().machine);
}

StepRunner& Resumption::go_on(uint32_t step, TraceSink& sink, const EpisodeHeader& header) {
  StepRunner& steps = steps_.emplace(store_, timeline_, sink, header, settings_, caller_);
  steps.go_on_from(trace_, step);
  return steps;
}

}  // namespace reprise
