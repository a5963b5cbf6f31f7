#include "harness/guest/vm/agent_domain.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise::guest {
namespace {

// Linux 6.12's landlock_ruleset_attr, which Debian 12's headers are too old for.
struct Ruleset {
  uint64_t handled_files = 0;
  uint64_t handled_network = 0;
  uint64_t scoped = 0;
};
constexpr uint64_t scope_signals = 1 << 1;

void enter_new_domain() {
  const Ruleset rules{.scoped = scope_signals};
  const Descriptor ruleset(static_cast<int>(checked(
      ::syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0), "make a Landlock domain")));
  checked(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "enter a Landlock domain");
}

}  // namespace

AgentDomain::AgentDomain() {
  std::thread([this] {
    while (true) {
      has_work_.acquire();
      std::exchange(work_, {})();
    }
  }).detach();
  run(enter_new_domain);
}

void AgentDomain::run(std::function<void()> work) {
  work_ = std::packaged_task<void()>(std::move(work));
  std::future<void> done = work_.get_future();
  has_work_.release();
  done.get();
}

}  // namespace reprise::guest
