#include "harness/machine/backends.h"

#include <fmt/format.h>

#include <vector>

#include "harness/machine/container/container.h"
#include "harness/machine/kvm/kvm.h"
#include "harness/machine/tcg/tcg.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

std::vector<Backend>& backend_table() {
  static std::vector table{Backend{.name = "tcg",
                                   .exact_replay = true,
                                   .records_syscalls = true,
                                   .stops_at_syscall = true,
                                   .gives_cpus = false,
                                   .restores = true,
                                   .prepare = tcg::prepare,
                                   .start = tcg::start},
                           Backend{.name = "kvm",
                                   .exact_replay = false,
                                   .records_syscalls = true,
                                   .stops_at_syscall = false,
                                   .gives_cpus = true,
                                   .restores = true,
                                   .prepare = kvm::prepare,
                                   .start = kvm::start},
                           Backend{.name = "container",
                                   .exact_replay = false,
                                   .records_syscalls = false,
                                   .stops_at_syscall = false,
                                   .gives_cpus = false,
                                   .restores = false,
                                   .prepare = container::prepare,
                                   .start = container::start}};
  return table;
}

}  // namespace

std::span<const Backend> backends() {
  return backend_table();
}

void add_backend(const Backend& backend) {
  backend_table().push_back(backend);
}

const Backend& find_backend(std::string_view name) {
  std::vector<std::string_view> known;
  for (const Backend& backend : backends()) {
    if (backend.name == name) return backend;
    known.push_back(backend.name);
  }
  throw InputError(
      fmt::format("this Reprise has no back end '{}'; it has {}", name, fmt::join(known, ", ")));
}

}  // namespace reprise
