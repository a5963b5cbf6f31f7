#include "replay/regrade/regrade.h"

#include <fmt/format.h>

#include "recorder/codec/text.h"
#include "recorder/system/whole_files.h"
#include "replay/resume.h"
#include "replay/inspect/copy_out.h"
#include "replay/inspect/step_choice.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

EpisodeHeader header_for(const TraceReader& trace, const RegradeRequest& request) {
  EpisodeHeader header = trace.header();
  if (request.corrected) {
    header.task.verifier = request.corrected->verifier;
    header.task.verifier_reads_steps = request.corrected->verifier_reads_steps;
    header.task.verifier_trusts = request.corrected->verifier_trusts;
  }
  if (request.reward) header.spec.reward = request.reward;
  header.spec.timeout_multiplier = request.timeout_multiplier.value_or(header.spec.timeout_multiplier);
  request.host.apply_to(header);
  if (header.task.verifier) return header;
  throw InputError(trace.path().string() + " has no verifier; --scenario gives it one");
}

// Logs that cannot be had do not spoil the grade.
void keep_verifiers_files(Guest& guest, const fs::path& folder, const Caller& caller) {
  try {
    const Bundle files = copy_out(guest, "/logs/verifier", true);
    files.write(folder, false);
    for (const auto& [path, reason] : files.skipped()) {
      caller.note(fmt::format("left out {}: {}", printable_line((folder / path).string()), reason));
    }
  } catch (const InputError& error) {
    caller.note(fmt::format("{}: {}", folder.string(), error.what()));
  }
}

Verdict judge(StepRunner& steps, const Action& verifier, const fs::path& logs,
              const HostSettings& host, const Caller& caller) {
  const auto wall_deadline = std::chrono::steady_clock::now() + host.wall_limit;
  Verdict verdict = steps.verify(verifier, {wall_deadline});
  fs::create_directories(logs);
  write_whole_file(logs / "stdout", verdict.run.out.kept);
  write_whole_file(logs / "stderr", verdict.run.err.kept);
  keep_verifiers_files(steps.guest(), logs / "verifier", caller);
  return verdict;
}

}  // namespace

std::vector<Grade> regrade_trace(const Store& store, const TraceReader& trace,
                                 const RegradeRequest& request, const Caller& caller) {
  const uint32_t last = choose_step(trace);
  const EpisodeHeader header = header_for(trace, request);
  HostSettings host = request.host;
  if (request.every_step && host.checkpoints == Checkpoints::none)
    host.checkpoints = Checkpoints::temporary;
  Resumption resumption(store, trace, host, caller);

  std::vector<Grade> grades;
  StepResult previous_run;
  for (uint32_t step = request.every_step ? 0 : last; step <= last; ++step) {
    Grade grade{.step = step, .logs = request.logs / fmt::format("step-{}", step)};
    StepRunner& steps = resumption.look_at(step, header);
    Verdict verdict = judge(steps, *header.task.verifier, grade.logs, host, caller);
    const bool was_stopped =
        trace.conclusion().outcome == Outcome::stopped && step + 1 == trace.step_count();
    grade.conclusion = was_stopped || steps.stopped()
                           ? Conclusion{.outcome = Outcome::stopped, .reward = 0}
                           : conclude(verdict, header.spec.reward);
    if (!grades.empty()) grade.change = compare_output(previous_run, verdict.run);
    previous_run = std::move(verdict.run);
    grades.push_back(std::move(grade));
  }
  return grades;
}

}  // namespace reprise
