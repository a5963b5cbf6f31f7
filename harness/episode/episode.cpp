#include "harness/episode/episode.h"

#include <fmt/format.h>

#include "harness/agents/tool_table.h"
#include "harness/machine/backends.h"
#include "harness/episode/agent_loop.h"
#include "harness/episode/perimeter.h"
#include "harness/host/cancellation.h"
#include "harness/host/version.h"
#include "harness/perimeter/policy/links.h"
#include "harness/machine/sizes.h"
#include "harness/store/trace_notes.h"
#include "recorder/decoder/default_plan.h"
#include "recorder/trace/writer.h"

namespace reprise {
namespace {

Task complete_task(Task task, const Image& image, const EpisodeSettings& settings) {
  const std::string_view last_resort = task.name.empty() ? "/root" : "/";
  if (task.workdir.empty()) task.workdir = image.workdir.empty() ? last_resort : image.workdir;
  if (task.name.empty()) task.network = NetworkMode::everywhere;
  task.image_user = image.user;
  if (task.user.empty()) task.user = image.user;
  task.env.insert(image.env.begin(), image.env.end());
  task.env.emplace("HOSTNAME", "reprise");
  if (settings.agent_timeout) task.agent_timeout = settings.agent_timeout;
  return task;
}

class Episode {
 public:
  Episode(StepRunner& steps, TraceWriter& trace, const EpisodeHeader& header,
          const HostSettings& settings)
      : steps_(steps), trace_(trace), header_(header), task_(header.task), settings_(settings) {}

  Conclusion play(Agent& agent) {
    Conclusion conclusion;
    try {
      conclusion = run_steps(agent);
    } catch (const Interrupted&) {
      conclusion = {.outcome = Outcome::interrupted, .end_reason = "interrupted"};
    } catch (const GuestPanic& panic) {
      conclusion = {
          .outcome = Outcome::harness_error, .end_reason = "guest_panic", .error = panic.what()};
    } catch (const std::exception& error) {
      conclusion = {
          .outcome = Outcome::harness_error, .end_reason = "harness_error", .error = error.what()};
    }
    if (!agent_end_reason_.empty()) conclusion.end_reason = agent_end_reason_;
    return conclusion;
  }

  const Step* unseen_step() const { return loop_ ? loop_->unseen_step() : nullptr; }

 private:
  Conclusion run_steps(Agent& agent) {
    if (trace_.step_count() == 0) steps_.set_up({wall_deadline()});

    Budget budget{
        .steps = header_.spec.max_steps, .tokens = header_.spec.max_tokens, .wall_deadline = wall_deadline()};
    if (task_.agent_timeout) budget.time = steps_.stretched(*task_.agent_timeout);
    agent_end_reason_ = loop_.emplace(steps_, trace_, budget).run(agent);

    Conclusion conclusion{.outcome = Outcome::unscored};
    if (task_.verifier && !steps_.stopped()) {
      conclusion = conclude(steps_.verify(*task_.verifier, {wall_deadline()}), header_.spec.reward);
    }
    return steps_.stopped() ? Conclusion{.outcome = Outcome::stopped, .reward = 0} : conclusion;
  }

  std::chrono::steady_clock::time_point wall_deadline() const {
    return std::chrono::steady_clock::now() + settings_.wall_limit;
  }

  StepRunner& steps_;
  TraceWriter& trace_;
  const EpisodeHeader& header_;
  const Task& task_;
  const HostSettings& settings_;
  std::optional<AgentLoop> loop_;
  std::string agent_end_reason_;
};

}  // namespace

EpisodeHeader plan_episode(const Store& store, const Scenario& scenario,
                           const EpisodeSettings& settings, const Caller& caller) {
  Machine machine{
      .memory_bytes =
          settings.memory_bytes.value_or(scenario.memory_bytes.value_or(default_memory_bytes)),
      .disk_bytes = settings.disk_bytes.value_or(scenario.disk_bytes.value_or(default_disk_bytes)),
      .faults = settings.faults,
      .cpus = scenario.cpus};
  check_sizes(machine.memory_bytes, machine.disk_bytes);
  check_perimeter(
      {.backend = settings.backend, .task = scenario.task, .policies = settings.policies});
  const Image image = obtain_image(store, scenario.image, caller);
  machine.image = image.root;

  EpisodeHeader header{.backend = settings.backend,
                       .agent = settings.agent,
                       .agent_options = settings.agent_options,
                       .seed = settings.seed,
                       .gap = settings.gap,
                       .timeout_multiplier = settings.timeout_multiplier,
                       .task = complete_task(scenario.task, image, settings),
                       .machine = machine,
                       .capture = {settings.max_data_bytes, default_capture_rules()},
                       .provenance = {.image_name = image.name},
                       .max_steps = settings.max_steps,
                       .max_tokens = settings.max_tokens,
                       .reward = settings.reward,
                       .policies = settings.policies};
  settings.host.apply_to(header);
  prepare_machine(store, header, caller);
  header.spec.date = settings.date.value_or(header.provenance.recorded_at);
  return header;
}

void prepare_machine(const Store& store, EpisodeHeader& header, const Caller& caller) {
  Machine machine{.memory_bytes = header.machine.memory_bytes,
                  .disk_bytes = header.machine.disk_bytes,
                  .image = header.machine.image,
                  .faults = header.machine.faults,
                  .cpus = header.machine.cpus};
  Provenance provenance{.reprise_version = std::string(reprise_version()),
                        .image_name = header.provenance.image_name};
  find_backend(header.spec.backend).prepare(store, machine, provenance, caller);
  provenance.recorded_at =
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  header.machine = machine;
  header.provenance = provenance;
  header.image_links = list_image_links(store, machine.image);
}

Conclusion record_episode(const Store& store, const Scenario& scenario,
                          const EpisodeSettings& settings, Agent& agent,
                          const TraceDestination& destination, const Caller& caller) {
  destination.check();
  return record_episode(store, plan_episode(store, scenario, settings, caller), settings.host,
                        agent, destination, caller, scenario.notices);
}

Conclusion record_episode(const Store& store, const EpisodeHeader& header,
                          const HostSettings& settings, Agent& agent,
                          const TraceDestination& destination, const Caller& caller,
                          const std::vector<Finding>& notices) {
  Timeline timeline(store, header, checkpoints_for(header, settings), caller);
  timeline.start();
  note_trace(store, destination.path, header.machine);
  TraceWriter trace(destination, header);
  StepRunner steps(store, timeline, trace, header, settings, caller);
  for (const Finding& notice : notices) {
    if (notice.rule != "one_cpu" || !find_backend(header.spec.backend).gives_cpus) steps.note(notice);
  }
  return finish_episode(steps, trace, header, settings, agent, caller);
}

Checkpoints checkpoints_for(const EpisodeHeader& header, const HostSettings& settings) {
  check_perimeter(header);
  const bool has_tool = toolset_of(header.spec.agent_options) == Toolset::with_rollback;
  const bool keeps = settings.checkpoints == Checkpoints::kept;
  if ((has_tool || keeps) && !find_backend(header.spec.backend).restores) {
    throw InputError(fmt::format("{}: the back end {} cannot go back to a step",
                                 keeps ? "--checkpoints" : "--agent-option rollback",
                                 header.spec.backend));
  }
  const bool rolls_back = has_tool || policy_of(header).rolls_back();
  return rolls_back && !keeps ? Checkpoints::temporary : settings.checkpoints;
}

Conclusion finish_episode(StepRunner& steps, TraceWriter& trace, const EpisodeHeader& header,
                          const HostSettings& settings, Agent& agent, const Caller& caller) {
  trace.keep();
  Episode episode(steps, trace, header, settings);
  Conclusion conclusion = episode.play(agent);
  caller.progress("");
  trace.seal(conclusion);
  agent.finish(conclusion, episode.unseen_step());
  sign_trace(trace, settings.signing_key);
  return conclusion;
}

void sign_trace(TraceWriter& trace, const std::optional<SigningKey>& key) try {
  if (key) trace.add_signature(key->sign(trace.chain()));
} catch (const HostError& error) {
  throw HostError(fmt::format("{} is recorded, but could not be signed: {}",
                              trace.database()->name(), error.what()));
}

}  // namespace reprise
