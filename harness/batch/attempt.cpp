#include "harness/batch/attempt.h"

#include "harness/host/cancellation.h"
#include "recorder/system/errors.h"
#include "recorder/trace/reader.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Kind = AttemptResult::Kind;

// What a trace says of its episode. None if it is missing, or was cut short before its seal.
std::optional<AttemptResult> judge(const fs::path& path, const SuiteEntry& scenario) try {
  const TraceReader trace(path);
  const Conclusion& conclusion = trace.conclusion();
  if (conclusion.outcome == Outcome::interrupted) return std::nullopt;
  if (trace.header().task.digest != scenario.digest) {
    return AttemptResult{Kind::refused, "the scenario changed while the batch ran"};
  }
  if (conclusion.outcome == Outcome::harness_error) {
    return AttemptResult{Kind::harness_error, conclusion.error};
  }
  return AttemptResult{Kind::finished};
} catch (const InputError&) {
  return std::nullopt;
} catch (const DamagedData&) {
  return std::nullopt;
}

std::vector<std::string> run_arguments(const BatchPlan& plan, const Trial& trial,
                                       const fs::path& trace) {
  std::vector<std::string> arguments{"run", fs::path(".") / trial.series.scenario->folder,
                                     "--force"};
  append_options(arguments, {{"--output", {trace}},
                             {"--agent", {trial.series.agent->name}},
                             {"--agent-option", trial.series.agent->options},
                             {"--seed", {std::to_string(plan.seed_of(trial))}}});
  append_options(arguments, plan.options);
  return arguments;
}

}  // namespace

bool rescue_finished(const BatchFolder& folder, const Trial& trial) {
  const TrialFiles files = folder.files(trial);
  const std::optional<AttemptResult> result = judge(files.partial, *trial.series.scenario);
  if (!result || result->kind != Kind::finished) return false;
  remove_if_empty(files.log);
  fs::rename(files.partial, files.finished);
  return true;
}

Attempt::Attempt(const BatchPlan& plan, const BatchFolder& folder, const Trial& trial,
                 LockSet locks)
    : folder_(folder),
      trial_(trial),
      files_(folder.files(trial)),
      locks_(std::move(locks)),
      signs_(plan.options.contains("--sign") && !plan.options.at("--sign").empty()) {
  fs::remove(files_.partial);
  recorder_ = std::make_unique<RecorderProcess>(run_arguments(plan, trial, files_.partial),
                                                files_.log, locks_);
}

void Attempt::give_up() {
  given_up_ = true;
  recorder_->stop();
}

std::optional<AttemptResult> Attempt::poll() {
  const std::optional<RecorderEnd> end = recorder_->poll();
  if (!end) return std::nullopt;
  if (!folder_.is_current(trial_.series)) {
    fs::remove(files_.partial);
    return AttemptResult{Kind::refused, "another batch has given it other inputs"};
  }
  const std::optional<AttemptResult> sealed = judge(files_.partial, *trial_.series.scenario);
  AttemptResult result =
      sealed ? *sealed
             : AttemptResult{end->refused() ? Kind::refused : Kind::harness_error, end->message};

  if (result.kind == Kind::finished) {
    if (signs_ && !TraceReader(files_.partial).signature()) {
      result.cause = "no signature: " + end->message;
    }
    fs::rename(files_.partial, files_.finished);
  } else if (given_up_ || interrupt_signal() != 0) {
    // A scheduler signals QEMU too, and that is no error of the harness.
    return AttemptResult{Kind::interrupted};
  } else if (auto cause = explain_full_disk(result.cause, folder_.path())) {
    fs::remove(files_.partial);
    return AttemptResult{Kind::disk_full, std::move(*cause)};
  } else if (sealed && result.kind == Kind::harness_error) {
    fs::rename(files_.partial, files_.next_error());
  } else if (sealed) {
    fs::remove(files_.partial);
  }
  return result;
}

}  // namespace reprise
