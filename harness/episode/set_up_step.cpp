#include <fmt/format.h>
#include <sys/stat.h>

#include "harness/episode/commands.h"
#include "harness/episode/steps.h"

namespace reprise {
namespace {

// As Docker's HEALTHCHECK counts.
bool become_healthy(StepRecorder& steps, const HealthCheck& check, const Allowance& allowance) {
  const EpisodeHeader& header = steps.header();
  const Guest& guest = steps.guest();
  const Action attempt{.command = check.command, .timeout = check.timeout};
  const GuestNs grace_ends = guest.clock() + header.spec.stretched(check.start_period);
  for (uint32_t failures = 0;;) {
    if (carry_out(steps, attempt, {.user = header.task.image_user}, allowance)) return true;
    if (guest.clock() >= grace_ends && ++failures >= check.retries) return false;
    if (guest.cancelled() || !let_pass(steps, header.spec.stretched(check.interval), allowance)) {
      return false;
    }
  }
}

// Returns what failed, or nothing.
std::string_view prepare_task(StepRecorder& steps, TrustFiles& trust, const Allowance& allowance) {
  const Task& task = steps.header().task;
  Guest& guest = steps.guest();
  if (!succeeded(guest.place({task.workdir, S_IFDIR | 0755}, {}, allowance))) {
    return "making the working directory";
  }
  if (!trust.place(allowance)) return "placing the proxy's certificate";
  const GuestCommand clean_up{.program = GuestCommand::Program::remove, .argument = setup_folder};
  if (task.setup && !(carry_out(steps, *task.setup, {}, allowance) &&
                      succeeded(guest.run(clean_up, allowance)))) {
    return "the scenario's set-up";
  }
  if (task.health_check && !become_healthy(steps, *task.health_check, allowance)) {
    return "the scenario's health check";
  }
  return {};
}

}  // namespace

void take_set_up(StepRecorder& steps, TrustFiles& trust, const Allowance& allowance) {
  const EpisodeHeader& header = steps.header();
  std::string_view failed;
  steps.monitor().begin_step(StepKind::setup);
  const Step step =
      steps.record(tasks_step(StepKind::setup, header.task.setup.value_or(Action{})), [&] {
        steps.guest().begin(header.spec.seed, header.spec.date,
                            steps.monitor().policy().marks_secrets());
        failed = prepare_task(steps, trust, allowance);
      });
  if (!failed.empty()) throw HostError(fmt::format("{} {}", failed, describe_failure(step.result)));
}

}  // namespace reprise
