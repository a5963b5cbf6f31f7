#include <algorithm>

#include "harness/episode/commands.h"
#include "harness/episode/steps.h"
#include "harness/perimeter/network/request_log.h"

namespace reprise {
namespace {

// With the files that tell it of the episode.
Action with_episode_files(StepRecorder& steps, Action verifier) {
  if (steps.header().task.verifier_reads_steps) {
    std::ranges::move(steps.step_files().files(), std::back_inserter(verifier.files));
  }
  if (auto requests = steps.proxy().requests_for_verifier()) {
    verifier.files.push_back(episode_file("requests.jsonl", std::move(*requests)));
  }
  return verifier;
}

RewardFile fetch_reward(Guest& guest, const Allowance& allowance) {
  constexpr int no_such_file = 2;  // readFile's exit status
  for (const std::string_view path : reward_paths) {
    const StepResult& read = guest.run({.program = GuestCommand::Program::read_file,
                                        .argument = path,
                                        .as_verifier = true,
                                        .shown = false},
                                       allowance);
    if (read.exit_code == no_such_file) continue;
    if (!succeeded(read)) return {.path = path, .error = "reading it " + describe_failure(read)};
    if (read.out.size_bytes > kept_output_bytes) {
      return {.path = path, .error = "it is larger than 1 MiB"};
    }
    return {.path = path, .text = read.out.kept};
  }
  return {};
}

}  // namespace

Verdict take_verifier_step(StepRecorder& steps, TrustFiles& trust, const Action& verifier,
                           const Allowance& allowance) {
  const EpisodeHeader& header = steps.header();
  const Action informed = with_episode_files(steps, verifier);
  Guest& guest = steps.guest();
  VerifierInspector& inspector = steps.inspect_next_step();
  // The agent may have spoilt the certificate, so that the verifier's downloads would fail.
  trust.distrust();

  RewardFile reward;
  steps.monitor().begin_step(StepKind::verifier);
  const Step step = steps.record(tasks_step(StepKind::verifier, verifier), [&] {
    // If the agent has left no place for it, the verifier still gives its reward.
    if (!trust.place(allowance) && guest.cancelled()) return;
    if (!let_pass(steps, header.spec.gap, allowance)) return;
    // In later lists, what the agent's processes do cannot be told from what the verifier does.
    guest.list_changes(true);
    if (steps.monitor().halts()) return;
    guest.open_verifier();
    carry_out(steps, informed, {.user = header.task.image_user, .as_verifier = true}, allowance);
    if (!guest.cancelled()) reward = fetch_reward(guest, allowance);
  });

  const bool ran_out =
      step.result.ending == Ending::timed_out || step.result.ending == Ending::wall_limit;
  Verdict verdict = ran_out ? Verdict{.error = "the verifier " + describe_failure(step.result)}
                            : read_reward(reward);
  verdict.failed_download = steps.proxy().log().failed_download(
      step.index, std::bind_front(&VerifierInspector::is_verifiers_download, &inspector));
  if (!inspector.findings().empty()) verdict.tampering = inspector.findings().front().message;
  return verdict;
}

}  // namespace reprise
