#include "harness/batch/attempt.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "harness/host/interrupt.h"
#include "recorder/system/errors.h"
#include "recorder/trace/reader.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Kind = AttemptResult::Kind;

constexpr int bad_input_status = 2;
constexpr int signal_status = 128;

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

// The error with which `run` ended.
std::string last_message(const fs::path& log) {
  constexpr off_t max_bytes = 4096;
  constexpr std::string_view prefix = "\nreprise: ";
  const Descriptor file = open_file(log, O_RDONLY);
  ::lseek(file.get(), -max_bytes, SEEK_END);  // a shorter file is read from its start
  std::string text = "\n" + read_to_end(file.get());
  const size_t start = text.rfind(prefix);
  text.erase(0, start == std::string::npos ? 1 : start + prefix.size());
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

AttemptResult judge_without_trace(int status, const fs::path& log) {
  if (status > signal_status) {
    return {Kind::harness_error,
            fmt::format("the recorder died of signal {}", status - signal_status)};
  }
  const std::string message = fs::exists(log) ? last_message(log) : "";
  return {status == bad_input_status ? Kind::refused : Kind::harness_error,
          message.empty() ? fmt::format("the recorder exited with status {}", status) : message};
}

std::vector<std::string> run_arguments(const BatchPlan& plan, const Trial& trial,
                                       const fs::path& trace) {
  // This link stays the same build even if another is installed meanwhile.
  std::vector<std::string> arguments{"/proc/self/exe", "run",
                                     fs::path(".") / trial.series.scenario->folder, "--force"};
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
  fs::rename(files.partial, files.finished);
  return true;
}

Attempt::Attempt(const BatchPlan& plan, const BatchFolder& folder, const Trial& trial,
                 LockSet locks)
    : folder_(folder), trial_(trial), files_(folder.files(trial)), locks_(std::move(locks)) {
  fs::remove(files_.partial);
  const Descriptor log = open_file(files_.log, O_WRONLY | O_CREAT | O_TRUNC);
  Pipe until_exec = make_pipe();
  process_ = std::make_unique<Process>(
      Program{.arguments = run_arguments(plan, trial, files_.partial),
              .descriptors = {{STDERR_FILENO, log.get()}, {3, locks_.descriptor()}}});
  // Before its exec the child has our signal handler, which would swallow an interrupt.
  until_exec.write_end.close();
  read_to_end(until_exec.read_end.get());
}

void Attempt::interrupt() const {
  ::kill(process_->pid(), SIGINT);
}

std::optional<AttemptResult> Attempt::poll() {
  const std::optional<int> status = process_->wait_for({});
  if (!status) return std::nullopt;
  if (!folder_.is_current(trial_.series)) {
    fs::remove(files_.partial);
    return AttemptResult{Kind::refused, "another batch has given it other inputs"};
  }
  const std::optional<AttemptResult> sealed = judge(files_.partial, *trial_.series.scenario);
  AttemptResult result = sealed ? *sealed : judge_without_trace(*status, files_.log);
  if (std::error_code ignored; fs::is_empty(files_.log, ignored)) fs::remove(files_.log);

  if (result.kind == Kind::finished) {
    fs::rename(files_.partial, files_.finished);
  } else if (interrupt_signal() != 0) {
    // A scheduler signals QEMU too, and that is no error of the harness.
    return AttemptResult{Kind::interrupted};
  } else if (sealed && result.kind == Kind::harness_error) {
    fs::rename(files_.partial, files_.next_error());
  } else if (sealed) {
    fs::remove(files_.partial);
  }
  return result;
}

}  // namespace reprise
