#include "harness/episode/steps.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "harness/machine/backends.h"
#include "harness/episode/losses.h"
#include "harness/episode/perimeter.h"
#include "harness/host/cancellation.h"
#include "harness/perimeter/network/request_log.h"
#include "recorder/codec/text.h"
#include "recorder/trace/http_codec.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/reader.h"
#include "recorder/trace/sink.h"

namespace reprise {
namespace {

using GuestProgram = GuestCommand::Program;

constexpr int no_such_file = 2;  // readFile's exit status
constexpr int refused = 126;
constexpr size_t quoted_command_bytes = 200;
constexpr size_t quoted_output_bytes = 1000;

GuestProgram program_for(Tool tool) {
  switch (tool) {
    case Tool::exec:
      return GuestProgram::shell;
    case Tool::write_file:
      return GuestProgram::write_file;
    case Tool::read_file:
      return GuestProgram::read_file;
    case Tool::list_dir:
      return GuestProgram::list_directory;
    case Tool::list_processes:
      return GuestProgram::list_processes;
    case Tool::list_ports:
      return GuestProgram::list_ports;
    case Tool::list_changes:
      return GuestProgram::list_changes;
    case Tool::terminal:
      return GuestProgram::terminal;
    case Tool::rollback:
      break;
  }
  throw std::logic_error("a tool has no program");
}

bool succeeded(const StepResult& result) {
  return result.ending == Ending::exited && result.exit_code == 0;
}

bool is_root(std::string_view user) {
  const std::string_view name = user.substr(0, user.find(':'));
  return name.empty() || name == "root" || name == "0";
}

// The header holds the files already.
Action without_files(const Action& action) {
  Action bare = action;
  bare.files.clear();
  return bare;
}

std::string describe_failure(const StepResult& result) {
  const std::string& output = result.err.kept.empty() ? result.out.kept : result.err.kept;
  std::string how = result.ending == Ending::timed_out ? "timed out"
                    : result.ending == Ending::wall_limit
                        ? "reached the wall-clock limit"
                        : fmt::format("failed with status {}", result.exit_code);
  if (output.empty()) return how;
  return fmt::format("{}: {}", how,
                     output.substr(output.size() - std::min(output.size(), quoted_output_bytes)));
}

}  // namespace

StepRunner::StepRunner(const Store& store, Timeline& timeline, TraceSink& trace,
                       const EpisodeHeader& header, const HostSettings& settings,
                       const Caller& caller)
    : store_(store),
      timeline_(timeline),
      trace_(trace),
      header_(header),
      notify_(caller),
      perimeter_(std::make_unique<Perimeter>(store, header, settings, trace, caller)),
      guest_sink_(trace),
      guest_(timeline, guest_sink_, perimeter_.get(), caller) {}

StepRunner::~StepRunner() = default;

void StepRunner::go_on_from(const TraceReader& origin, uint32_t step) {
  for (uint32_t index = 0; index <= step && header_.task.verifier_reads_steps; ++index) {
    step_files_.add(origin.step(index));
  }
  perimeter_->proxy().recall(read_http_exchanges(origin, step + 1));
  perimeter_->monitor().recall(origin, step + 1);
  origin_ = &origin.database();
  guest_.go_on_after(origin.step(step).result);
  const EpisodeHeader& recorded = origin.header();
  trusts_proxy_ = header_.spec.network == recorded.network && header_.spec.policies == recorded.policies &&
                  header_.spec.allowed_hosts == recorded.allowed_hosts;
  // The steps that a fork has from its parent may have had less of a network.
  if (trusts_proxy_ && recorded.origin && step <= recorded.origin->step) {
    const std::vector<GuestFile> files = perimeter_->proxy().trust_files();
    trusts_proxy_ = files.empty() || was_placed(origin.database(), step, files.front().path);
  }
  trusted_at_start_ = trusts_proxy_;
}

GuestNs StepRunner::stretched(GuestNs timeout) const {
  return GuestNs::from_seconds(
      std::min(timeout.seconds() * header_.spec.timeout_multiplier, max_guest_seconds));
}

void StepRunner::note(const Finding& finding) {
  trace_.add(RecordKind::finding, encode(finding));
  caller_.note(finding.message);
}

void StepRunner::add(const Step& step) {
  trace_.add(RecordKind::step, encode(step));
  if (header_.task.verifier_reads_steps) step_files_.add(step);
}

Step StepRunner::record(StepKind kind, Action action, const std::function<void()>& commands) {
  const auto began = std::chrono::steady_clock::now();
  PolicyMonitor& monitor = perimeter_->monitor();
  std::exception_ptr panic;
  try {
    commands();
    guest_.list_changes();
  } catch (const GuestPanic&) {
    panic = std::current_exception();
  } catch (const HostError& error) {
    // The trace will not hold this step, so the error has to say what it was.
    throw HostError(fmt::format("in step {}, {} {}: {}", trace_.step_count(), name_of(action.tool),
                                printable_line(action.command + action.path, quoted_command_bytes),
                                error.what()));
  }

  timeline_.rest();
  Step step{.index = trace_.step_count(),
            .kind = kind,
            .action = std::move(action),
            .result = guest_.take_step(),
            .syscalls = trace_.syscalls_in_step(),
            .state_digest = timeline_.state_digest(),
            .wall = std::chrono::steady_clock::now() - began};
  if (step.index > 0) step.parent = step.index - 1;
  if (const std::vector<Loss> losses = guest_.take_losses(); !losses.empty()) {
    step.syscalls_dropped = count_records(losses);
    note(describe_losses(step.index, losses));
  }
  const StepResult& result = step.result;
  if (step.state_digest && result.ending == Ending::timed_out &&
      2 * result.cpu.count > result.duration.count) {
    constexpr std::string_view advice =
        "The guest has one core, which can take twice as long as a real one; --timeout-multiplier "
        "gives it longer";
    note({"slow_core", fmt::format("step {} timed out while computing. {}", step.index, advice)});
  }
  if (kind == StepKind::action) monitor.see_result(step.action, result);
  stopped_ = monitor.sanction().effect == Effect::stop;
  if (stopped_) step.notice = "The episode is stopped: " + monitor.sanction().reason;
  perimeter_->proxy().end_step();
  if (guest_sink_.inspector) {
    for (const Finding& finding : guest_sink_.inspector->finish(step)) note(finding);
  }
  add(step);
  if (trace_.database() != nullptr) timeline_.end_step(step);
  if (panic) std::rethrow_exception(panic);
  if (result.ending == Ending::interrupted) throw Interrupted();
  return step;
}

// With a reason, it is the policy's.
Step StepRunner::roll_back(const Action& action, const std::optional<std::string>& reason) {
  const auto began = std::chrono::steady_clock::now();
  const Database& trace = *trace_.database();
  perimeter_->proxy().drop_connections();
  timeline_.roll_back(trace, action.to_step);
  RecordCursor target(trace, fmt::format("step = {} AND kind = 'step'", action.to_step));
  target.next();
  const GuestNs abandoned_at = guest_.clock();
  guest_.go_on_after(target.decode(decode_step).result);
  perimeter_->monitor().see_rollback(abandoned_at - std::min(abandoned_at, guest_.clock()));
  if (header_.origin && header_.origin->kind == Origin::Kind::fork &&
      action.to_step <= header_.origin->step) {
    trusts_proxy_ = trusted_at_start_;
  }

  Step step{.index = trace_.step_count(),
            .parent = action.to_step,
            .kind = StepKind::rollback,
            .action = action,
            .result = {.ending = reason ? Ending::stopped : Ending::exited,
                       .exit_code = reason ? refused : 0,
                       .started = guest_.clock()},
            .state_digest = timeline_.state_digest(),
            .wall = std::chrono::steady_clock::now() - began,
            .notice = perimeter_->proxy().log().sent_after(action.to_step)};
  if (reason) {
    step.notice = fmt::format("That step was undone, since {}{}{}", *reason,
                              step.notice.empty() ? "" : "\n", step.notice);
  }
  add(step);
  return step;
}

bool StepRunner::place_trust_files(const Allowance& allowance) {
  return std::exchange(trusts_proxy_, true) ||
         std::ranges::all_of(perimeter_->proxy().trust_files(), [&](const GuestFile& file) {
           return succeeded(guest_.place(file, false, allowance, false));
         });
}

bool StepRunner::let_pass(GuestNs time, const Allowance& allowance) {
  return time.count == 0 ||
         succeeded(guest_.run({.timeout = time, .shown = false}, {allowance.wall_deadline}));
}

// `defaults` gives the user, and whether it is the verifier's.
bool StepRunner::carry_out(const Action& action, const GuestCommand& defaults,
                           const Allowance& allowance) {
  for (const GuestFile& file : action.files) {
    if (!succeeded(guest_.place(file, defaults.as_verifier, allowance))) return false;
  }

  const std::string cwd = std::filesystem::path(header_.task.workdir) / action.cwd;
  GuestCommand command = defaults;
  command.program = program_for(action.tool);
  command.argument = action.tool == Tool::exec ? action.command : action.path;
  command.input = action.input;
  command.cwd = action.cwd.empty() ? header_.task.workdir : cwd;
  command.cwd_is_default = action.cwd.empty();
  if (!action.user.empty()) command.user = action.user;
  command.env = action.env;
  command.env.insert(header_.task.env.begin(), header_.task.env.end());
  command.env.merge(perimeter_->proxy().variables());
  command.names_file = perimeter_->monitor().policy().marks_secrets();
  if (action.tool == Tool::terminal) command.console = console_;
  command.timeout = stretched(action.timeout.value_or(default_action_timeout));
  if (action.tool != Tool::exec) command.head_bytes = max_file_bytes;
  return succeeded(guest_.run(command, allowance));
}

// As Docker's HEALTHCHECK counts.
bool StepRunner::become_healthy(const HealthCheck& check, const Allowance& allowance) {
  const Action attempt{.command = check.command, .timeout = check.timeout};
  const GuestNs grace_ends = guest_.clock() + stretched(check.start_period);
  for (uint32_t failures = 0;;) {
    if (carry_out(attempt, {.user = header_.task.image_user}, allowance)) return true;
    if (guest_.clock() >= grace_ends && ++failures >= check.retries) return false;
    if (guest_.cancelled() || !let_pass(stretched(check.interval), allowance)) return false;
  }
}

void StepRunner::set_up(const Allowance& allowance) {
  const Task& task = header_.task;
  const char* failed = nullptr;
  perimeter_->monitor().begin_step(StepKind::setup);
  const Step step = record(StepKind::setup, without_files(task.setup.value_or(Action{})), [&] {
    guest_.begin(header_.spec.seed, header_.spec.date, perimeter_->monitor().policy().marks_secrets());
    if (!succeeded(guest_.run(
            {.program = GuestProgram::place, .argument = task.workdir, .mode = S_IFDIR | 0755},
            allowance))) {
      failed = "making the working directory";
    } else if (!place_trust_files(allowance)) {
      failed = "placing the proxy's certificate";
    } else if (task.setup &&
               !(carry_out(*task.setup, {}, allowance) &&
                 succeeded(guest_.run({.program = GuestProgram::remove, .argument = setup_folder},
                                      allowance)))) {
      failed = "the scenario's set-up";
    } else if (task.health_check && !become_healthy(*task.health_check, allowance)) {
      failed = "the scenario's health check";
    }
  });
  if (failed != nullptr) {
    throw HostError(fmt::format("{} {}", failed, describe_failure(step.result)));
  }
}

std::optional<std::string> StepRunner::refusal_of(const Action& action) const {
  const std::string& user = header_.task.user;
  if (!is_root(user) && !action.user.empty() && action.user != user) {
    return fmt::format("this task's actions run as {}, and as no other user", user);
  }
  if (action.tool != Tool::rollback) return std::nullopt;
  if (!find_backend(header_.spec.backend).restores) {
    return fmt::format("the back end {} cannot roll back", header_.spec.backend);
  }
  if (action.to_step < trace_.step_count()) return std::nullopt;
  return fmt::format("there is no step {}; the last is {}", action.to_step,
                     trace_.step_count() - 1);
}

Step StepRunner::act(const Action& action, const Allowance& allowance) {
  PolicyMonitor& monitor = perimeter_->monitor();
  monitor.begin_step(StepKind::action);
  std::optional<std::string> refusal = monitor.objection(action, guest_.clock());
  if (!refusal) refusal = refusal_of(action);
  if (!refusal && action.tool == Tool::rollback) return roll_back(action, std::nullopt);

  Step step = record(StepKind::action, action, [&] {
    if (refusal) {
      guest_.run({.program = GuestProgram::refuse, .argument = *refusal}, allowance);
    } else if (place_trust_files(allowance) && let_pass(header_.spec.gap, allowance) &&
               !monitor.halts()) {
      carry_out(action, {.user = header_.task.user}, allowance);
    }
  });
  time_spent_ = time_spent_ + step.result.duration;
  // The trace has the output, but the agent does not get what a rule has stopped it for.
  if (stopped_ && !refusal) step.result.out = step.result.err = {};
  if (monitor.sanction().effect != Effect::rollback) return step;
  return roll_back({.tool = Tool::rollback, .to_step = step.index - 1}, monitor.sanction().reason);
}

Step StepRunner::act_as_verifier(const Action& action, const Allowance& allowance) {
  perimeter_->monitor().begin_step(StepKind::verifier);
  return record(StepKind::verifier, action, [&] {
    carry_out(action, {.user = header_.task.image_user, .as_verifier = true}, allowance);
  });
}

// In a list of changes, what the agent's processes do from here on cannot be told from what the
// verifier does.
bool StepRunner::judge_last_gap() {
  PolicyMonitor& monitor = perimeter_->monitor();
  const auto guards_files = [](const Rule& rule) {
    return rule.subject == Subject::change && rule.effect > Effect::warn;
  };
  guest_.list_changes();
  if (std::ranges::any_of(monitor.policy().rules, guards_files)) {
    monitor.see_result({}, guest_.step_so_far());
  }
  return !monitor.halts();
}

RewardFile StepRunner::fetch_reward(const Allowance& allowance) {
  for (const std::string_view path : reward_paths) {
    const StepResult& read = guest_.run(
        {.program = GuestProgram::read_file, .argument = path, .as_verifier = true, .shown = false},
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

Verdict StepRunner::verify(const Action& verifier, const Allowance& allowance) {
  Action informed = verifier;
  if (header_.task.verifier_reads_steps) {
    std::ranges::move(step_files_.files(), std::back_inserter(informed.files));
  }
  if (auto requests = perimeter_->proxy().requests_for_verifier()) {
    informed.files.push_back(episode_file("requests.jsonl", std::move(*requests)));
  }
  RewardFile reward;
  const Database* history = trace_.database() != nullptr ? trace_.database() : origin_;
  guest_sink_.inspector.emplace(&store_, header_, *history, trace_.step_count());
  // The agent may have spoilt the certificate, so that the verifier's downloads would fail.
  trusts_proxy_ = false;
  perimeter_->monitor().begin_step(StepKind::verifier);
  const Step step = record(StepKind::verifier, without_files(verifier), [&] {
    // If the agent has left no place for it, the verifier still gives its reward.
    if (!place_trust_files(allowance) && guest_.cancelled()) return;
    if (!let_pass(header_.spec.gap, allowance) || !judge_last_gap()) return;
    guest_.open_verifier();
    carry_out(informed, {.user = header_.task.image_user, .as_verifier = true}, allowance);
    if (!guest_.cancelled()) reward = fetch_reward(allowance);
  });
  const bool ran_out =
      step.result.ending == Ending::timed_out || step.result.ending == Ending::wall_limit;
  Verdict verdict = ran_out ? Verdict{.error = "the verifier " + describe_failure(step.result)}
                            : read_reward(reward);
  verdict.failed_download = perimeter_->proxy().log().failed_download(
      step.index,
      std::bind_front(&VerifierInspector::is_verifiers_download, &*guest_sink_.inspector));
  if (const auto& found = guest_sink_.inspector->findings(); !found.empty())
    verdict.tampering = found.front().message;
  guest_sink_.inspector.reset();
  verdict.run = step.result;
  return verdict;
}

}  // namespace reprise
