#include "replay/rerun/rerun.h"

#include <algorithm>

#include "harness/episode/episode.h"
#include "recorder/decoder/default_plan.h"
#include "replay/rerun/repeat.h"
#include "replay/verify/verify.h"

namespace reprise {
namespace {

constexpr std::string_view replies_rule = "recorded_replies";

std::string_view kind_of(std::string_view agent) {
  return agent.substr(0, agent.find(':'));
}

// All of the header that takes neither a scenario nor the store.
EpisodeHeader with_settings(const TraceReader& recorded, const RerunSettings& settings) {
  EpisodeHeader header = recorded.header();
  header.origin = Origin{Origin::Kind::rerun, recorded.path().filename(), recorded.chain()};
  header.spec.backend = settings.backend.value_or(header.spec.backend);
  header.spec.seed = settings.seed.value_or(header.spec.seed);
  header.spec.date = settings.date.value_or(header.spec.date);
  header.spec.gap = settings.gap.value_or(header.spec.gap);
  header.spec.timeout_multiplier = settings.timeout_multiplier.value_or(header.spec.timeout_multiplier);
  if (settings.policy) {
    header.spec.policies.resize(std::max<size_t>(header.spec.policies.size(), 1));
    header.spec.policies.front() = *settings.policy;
  }
  settings.host.apply_to(header);
  header.capture = {settings.max_data_bytes.value_or(header.capture.max_data_bytes),
                    default_capture_rules()};
  header.machine = {.memory_bytes = settings.memory_bytes.value_or(header.machine.memory_bytes),
                    .disk_bytes = settings.disk_bytes.value_or(header.machine.disk_bytes),
                    .image = header.machine.image,
                    .cpus = header.machine.cpus};
  if (settings.reward) header.spec.reward = settings.reward;
  if (settings.agent) {
    if (kind_of(*settings.agent) != kind_of(header.spec.agent)) header.spec.agent_options.clear();
    header.spec.agent = *settings.agent;
    for (const auto& [key, value] : settings.agent_options) header.spec.agent_options[key] = value;
  }
  return header;
}

// A trace does not say whether its sizes and its time were the scenario's or the user's. So they
// stay, unless the scenario has changed and has its own.
void take_scenario(const Store& store, const Scenario& scenario, const RerunSettings& settings,
                   EpisodeHeader& header, const Caller& caller) {
  const bool changed = scenario.task.digest != header.task.digest;
  EpisodeSettings kept{.backend = header.spec.backend};
  if (settings.memory_bytes || !changed || !scenario.memory_bytes) {
    kept.memory_bytes = header.machine.memory_bytes;
  }
  if (settings.disk_bytes || !changed || !scenario.disk_bytes) {
    kept.disk_bytes = header.machine.disk_bytes;
  }
  if (!changed || !scenario.task.agent_timeout) kept.agent_timeout = header.task.agent_timeout;
  EpisodeHeader planned = plan_episode(store, scenario, kept, caller);
  for (const auto& [name, value] : header.task.env) {
    if (value == Credential::placeholder_for(name)) planned.task.env[name] = value;
  }
  header.task = std::move(planned.task);
  header.machine = planned.machine;
  header.provenance = std::move(planned.provenance);
}

// If the agent's last step was cancelled, the budget that cancels it at the same point. The
// recorded one would not, since a rerun spends none of it on thinking.
std::optional<GuestNs> time_until_cancellation(const TraceReader& recorded) {
  // A command is cancelled at its first report past the budget, and reports are 0.1 s apart or
  // more.
  constexpr GuestNs half_a_report{50'000'000};
  const uint32_t end = end_of_actions(recorded);
  if (end < 2 || !was_cut_short(recorded.conclusion())) return std::nullopt;
  const Ending ending = recorded.step(end - 1).result.ending;
  if (ending != Ending::timed_out && ending != Ending::wall_limit &&
      ending != Ending::interrupted) {
    return std::nullopt;
  }
  GuestNs used;
  for (uint32_t index = 1; index < end; ++index) used = used + recorded.step(index).result.duration;
  used = used - std::min(half_a_report, GuestNs{used.count / 2});
  return GuestNs::from_seconds(
      std::min(used.seconds() / recorded.header().spec.timeout_multiplier, max_guest_seconds));
}

}  // namespace

Conclusion rerun_episode(const Store& store, const TraceReader& recorded,
                         const RerunSettings& settings, const std::optional<Scenario>& scenario,
                         const TraceDestination& destination, const Caller& caller) {
  destination.check();
  verify_episode(recorded);
  EpisodeHeader header = with_settings(recorded, settings);
  std::vector<Finding> notices = scenario ? scenario->notices : std::vector<Finding>{};
  std::unique_ptr<Agent> agent;
  if (settings.agent) {
    agent = make_agent_on_replies(
        recorded, {.specification = header.spec.agent,
                   .options = header.spec.agent_options,
                   .instruction = (scenario ? scenario->task : header.task).instruction,
                   .solution = scenario ? scenario->solution : std::nullopt,
                   .caller = caller});
    notices.push_back({std::string(replies_rule),
                       "no model is called: the replies are those in " + header.origin->name});
  } else {
    agent = make_recorded_agent(recorded);
  }

  if (scenario) {
    take_scenario(store, *scenario, settings, header, caller);
  } else {
    prepare_machine(store, header, caller);
  }
  if (header.task.agent_timeout == recorded.header().task.agent_timeout) {
    if (const auto time = time_until_cancellation(recorded)) header.task.agent_timeout = time;
  }
  HostSettings host = settings.host;
  host.recorded = &recorded;
  return record_episode(store, header, host, *agent, destination, caller, notices);
}

bool is_such_a_rerun(const TraceReader& other, const TraceReader& recorded,
                     const RerunSettings& settings, const std::string& scenario_digest) {
  const auto ran_agent = [](const InStep<Finding>& found) {
    return found.item.rule == replies_rule;
  };
  if (settings.agent || std::ranges::any_of(other.findings(), ran_agent)) return false;

  const EpisodeHeader& found = other.header();
  const EpisodeHeader wanted = with_settings(recorded, settings);
  const auto inputs = [](const EpisodeHeader& header) {
    return std::tie(header.origin, header.spec.backend, header.spec.seed, header.spec.date, header.spec.gap,
                    header.spec.timeout_multiplier, header.spec.network, header.capture.max_data_bytes,
                    header.spec.reward, header.spec.policies, header.spec.allowed_hosts);
  };
  const auto has_size = [&](uint64_t Machine::* size, bool given) {
    return found.machine.*size == wanted.machine.*size ||
           (!given && scenario_digest != wanted.task.digest);
  };
  return inputs(found) == inputs(wanted) && found.task.digest == scenario_digest &&
         has_size(&Machine::memory_bytes, settings.memory_bytes.has_value()) &&
         has_size(&Machine::disk_bytes, settings.disk_bytes.has_value());
}

}  // namespace reprise
