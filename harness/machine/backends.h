// The back ends, and what each can do. `doctor` and every refusal read this one table.
#pragma once

#include <memory>
#include <span>

#include "harness/machine/sandbox.h"
#include "harness/store/store.h"
#include "recorder/model/episode.h"

namespace reprise {

struct Backend {
  std::string_view name;
  bool exact_replay;
  bool records_syscalls;
  bool stops_at_syscall;  // none is ever lost, or seen too late to keep it from having effects
  bool gives_cpus;        // as many as the task asks for
  bool restores;          // it can go back to the state after a step

  // Given the machine's image, sizes and faults, fills in the rest of it and the back end's part of
  // the provenance. What the store lacks is made.
  void (*prepare)(const Store&, Machine&, Provenance&, const Caller&);

  // The header may come from anyone's trace. The saved machine is null unless it `restores`.
  std::unique_ptr<Sandbox> (*start)(const Store&, const EpisodeHeader&, const SavedMachine*,
                                    const Caller&);
};

std::span<const Backend> backends();

// Adds a row to the table, as unit tests do for a fake. No episode may be running meanwhile.
void add_backend(const Backend& backend);

// Throws InputError.
const Backend& find_backend(std::string_view name);

}  // namespace reprise
