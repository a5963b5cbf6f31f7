// reprise batch: records every scenario of a suite with every agent, some number of times.

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "harness/batch/capacity.h"
#include "harness/batch/scheduler.h"
#include "harness/batch/slurm.h"
#include "harness/host/interrupt.h"
#include "harness/host/quantities.h"
#include "harness/sandbox/sizes.h"
#include "recorder/codec/date.h"
#include "recorder/model/names.h"
#include "recorder/system/errors.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr uint64_t max_count = 100'000;

struct BatchOptions {
  fs::path suite;
  fs::path output;
  std::vector<std::string> agents;
  std::vector<std::string> agent_limits;
  Selection selection;
  uint64_t trials = 1;
  std::optional<uint64_t> jobs;
  std::optional<std::string> host_memory;
  uint64_t retries = 2;
  std::optional<std::string> shard;
  EpisodeOptions episode;
  bool slurm = false;
  uint64_t slurm_jobs = 16;
  std::vector<std::string> slurm_options;
  bool force = false;
  bool json = false;
};

std::optional<uint64_t> parse_count(const std::string& text) {
  uint64_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  return error == std::errc() && stop == end ? std::optional(count) : std::nullopt;
}

uint64_t in_range(std::string_view option, uint64_t count, uint64_t least = 1) {
  if (count >= least && count <= max_count) return count;
  throw InputError(fmt::format("{}: {} is not between {} and {}", option, count, least, max_count));
}

Shard parse_shard(const std::string& text) {
  const size_t slash = text.find('/');
  const auto index = parse_count(text.substr(0, slash));
  const auto count = parse_count(text.substr(slash + 1));
  if (slash == std::string::npos || !index || !count || *index >= *count) {
    throw InputError(fmt::format("--shard: '{}' is not I/N with I from 0 to N-1", text));
  }
  return {*index, *count};
}

// AGENT:KEY=VALUE is for that agent alone, and wins over a KEY=VALUE for all.
std::vector<std::string> options_for(const std::string& agent, const BatchOptions& options) {
  std::vector<std::string> shared;
  std::vector<std::string> own;
  for (const std::string& text : options.episode.agent_options) {
    std::string owner;
    for (const std::string& name : options.agents) {
      if (text.starts_with(name + ":") && name.size() > owner.size()) owner = name;
    }
    if (owner.empty()) shared.push_back(text);
    if (owner == agent) own.push_back(text.substr(agent.size() + 1));
  }
  shared.insert(shared.end(), own.begin(), own.end());
  return shared;
}

std::optional<uint64_t> limit_for(const std::string& agent, const BatchOptions& options) {
  std::optional<uint64_t> shared;
  std::optional<uint64_t> own;
  for (const std::string& text : options.agent_limits) {
    const size_t equals = text.rfind('=');
    const bool for_all = equals == std::string::npos;
    const std::string owner = text.substr(0, equals);
    const std::optional<uint64_t> limit = parse_count(text.substr(equals + 1));
    if (!limit || (!for_all && std::ranges::count(options.agents, owner) == 0)) {
      throw InputError(
          fmt::format("--agent-limit: '{}' is neither N nor AGENT=N with one of the agents", text));
    }
    if (for_all || owner == agent) (for_all ? shared : own) = in_range("--agent-limit", *limit);
  }
  return own ? own : shared;
}

BatchAgent check_agent(const std::string& name, const BatchOptions& options) {
  if (std::ranges::count(options.agents, name) > 1) {
    throw InputError(fmt::format("--agent {} is given twice; --trials repeats episodes", name));
  }
  const EpisodeSettings settings = settings_from({.agent_options = options_for(name, options)});
  // An agent does nothing until it is asked for an action.
  make_agent({.specification = name, .options = settings.agent_options, .solution = Action{}});
  BatchAgent agent{
      .name = name, .files_digest = digest_agent_files(name), .limit = limit_for(name, options)};
  for (const auto& [key, value] : settings.agent_options) {
    agent.options.push_back(fmt::format("{}={}", key, value));
  }
  return agent;
}

BatchPlan make_plan(const BatchOptions& options, const Notify& notify) {
  if (options.agents.empty()) throw InputError("--agent is required");
  const EpisodeSettings settings = settings_from(options.episode);
  check_sizes(settings.memory_bytes.value_or(default_memory_bytes),
              settings.disk_bytes.value_or(default_disk_bytes));
  // Another spelling of the same value is no change.
  EpisodeOptions plain = options.episode;
  if (settings.date) plain.date = format_date(*settings.date);
  if (settings.memory_bytes) plain.memory = std::to_string(*settings.memory_bytes);
  if (settings.disk_bytes) plain.disk = std::to_string(*settings.disk_bytes);

  BatchPlan plan{.trials = in_range("--trials", options.trials),
                 .shard = options.shard ? parse_shard(*options.shard) : Shard{},
                 .seed = settings.seed,
                 .memory_bytes = settings.memory_bytes,
                 .options = spell_settings(plain)};
  plan.options.erase("--seed");
  plan.options.erase("--agent-option");
  for (const std::string& name : options.agents) plan.agents.push_back(check_agent(name, options));
  plan.scenarios = find_scenarios(options.suite, options.selection,
                                  granted_variables(options.episode.granted_variables), notify);
  return plan;
}

BatchLimits make_limits(const BatchOptions& options) {
  if (options.slurm && (options.shard || options.host_memory)) {
    throw InputError("--slurm sets --shard and --host-memory for each job itself");
  }
  if (!options.slurm && !options.slurm_options.empty()) {
    throw InputError("--slurm-option needs --slurm");
  }
  in_range("--slurm-jobs", options.slurm_jobs);
  const std::optional<uint64_t> memory_bytes =
      options.host_memory ? parse_size(*options.host_memory) : available_memory_bytes();
  if (!memory_bytes) {
    throw InputError(fmt::format("--host-memory: '{}' is not a size such as 16G",
                                 options.host_memory.value_or("")));
  }
  return {.jobs = in_range("-j", options.jobs.value_or(options.slurm ? 1 : usable_cores())),
          .memory_bytes = *memory_bytes,
          .retries = in_range("--retries", options.retries, 0)};
}

JobArray make_job_array(const BatchOptions& options, const BatchPlan& plan,
                        const BatchLimits& limits, uint64_t episodes) {
  uint64_t episode_bytes = 0;
  for (const Series& series : plan.series()) {
    episode_bytes = std::max(episode_bytes, plan.reserved_bytes(*series.scenario));
  }
  JobArray array{
      .command = {fs::read_symlink("/proc/self/exe"), "batch", "." / options.suite},
      .jobs = std::min(options.slurm_jobs, round_up(episodes, limits.jobs) / limits.jobs),
      .cores = limits.jobs,
      .memory_bytes = limits.jobs * episode_bytes,
      .log_folder = options.output / "slurm",
      .sbatch_options = options.slurm_options};
  append_options(array.command, spell_settings(options.episode));
  append_options(array.command, {{"--output", {options.output}},
                                 {"--agent", options.agents},
                                 {"--agent-limit", options.agent_limits},
                                 {"--include", options.selection.include},
                                 {"--exclude", options.selection.exclude},
                                 {"--trials", {std::to_string(plan.trials)}},
                                 {"--retries", {std::to_string(limits.retries)}},
                                 {"--jobs", {std::to_string(limits.jobs)}},
                                 {"--host-memory", {std::to_string(array.memory_bytes)}}});
  return array;
}

struct Report {
  BatchWork work;
  std::vector<AgentSummary> agents;
  EpisodeCount episodes;
  std::optional<uint64_t> slurm_job;
};

constexpr std::array finished_outcomes{Outcome::passed, Outcome::failed, Outcome::unscored,
                                       Outcome::stopped, Outcome::verifier_error};

uint64_t count_of(Outcome outcome, const AgentSummary& agent) {
  return agent.outcomes.contains(outcome) ? agent.outcomes.at(outcome) : 0;
}

std::pair<std::string_view, ExitStatus> meaning_of(BatchProblem::Kind kind) {
  if (kind == BatchProblem::Kind::unreadable) return {"unreadable", ExitStatus::no};
  if (kind == BatchProblem::Kind::bad_input) return {"bad_input", ExitStatus::bad_input};
  return {"harness_error", ExitStatus::host_failed};
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

void print_report_json(const Report& report, const BatchPlan& plan, const BatchFolder& folder) {
  Json agents = Json::array();
  for (const AgentSummary& agent : report.agents) {
    Json outcomes;
    for (const Outcome outcome : finished_outcomes) {
      outcomes[std::string(name_of(outcome))] = count_of(outcome, agent);
    }
    agents.push_back({{"agent", agent.agent},
                      {"episodes", agent.episodes.planned},
                      {"finished", agent.episodes.finished},
                      {"outcomes", outcomes}});
  }
  Json problems = Json::array();
  for (const BatchProblem& problem : report.work.problems) {
    problems.push_back({{"kind", meaning_of(problem.kind).first},
                        {"scenario", problem.scenario},
                        {"agent", or_null(problem.agent)},
                        {"trial", or_null(problem.trial)},
                        {"message", problem.message}});
  }
  print_json({{"folder", folder.path().string()},
              {"date", plan.options.at("--date").front()},
              {"episodes", report.episodes.planned},
              {"finished", report.episodes.finished},
              {"recorded", report.work.recorded},
              {"harness_errors", report.work.harness_errors},
              {"most_at_once", report.work.most_at_once},
              {"slurm_job", or_null(report.slurm_job)},
              {"agents", agents},
              {"problems", problems}});
}

void print_report(const Report& report, const BatchFolder& folder) {
  std::vector<std::vector<std::string>> rows{{"agent", "finished"}};
  for (const Outcome outcome : finished_outcomes) rows.front().emplace_back(name_of(outcome));
  for (const AgentSummary& agent : report.agents) {
    rows.push_back(
        {agent.agent, fmt::format("{}/{}", agent.episodes.finished, agent.episodes.planned)});
    for (const Outcome outcome : finished_outcomes) {
      rows.back().push_back(std::to_string(count_of(outcome, agent)));
    }
  }
  print_table(rows);
  print_line(fmt::format("{}: {} of {} finished, {} recorded now; harness errors: {}",
                         folder.path().string(), report.episodes.finished, report.episodes.planned,
                         report.work.recorded, report.work.harness_errors));
  for (const BatchProblem& problem : report.work.problems) {
    print_line("missing: " + describe(problem));
  }
  if (report.slurm_job) print_line(fmt::format("submitted as Slurm job {}", *report.slurm_job));
}

ExitStatus batch(const BatchOptions& options) {
  catch_interrupts();
  const Notify notify = notify_on_stderr();
  const BatchLimits limits = make_limits(options);
  BatchPlan plan = make_plan(options, notify);
  const BatchFolder folder(options.output, plan, options.force);
  std::vector<BatchProblem> broken;
  for (const SuiteEntry& scenario : plan.scenarios) {
    if (scenario.error.empty()) continue;
    notify.note(scenario.error);
    broken.push_back({BatchProblem::Kind::bad_input, scenario.name, {}, {}, scenario.error});
  }

  Report report;
  if (!options.slurm) {
    report.work = record_batch(plan, folder, limits, notify);
  } else if (const auto [planned, finished] = count_episodes(plan, folder); finished < planned) {
    report.slurm_job = submit(make_job_array(options, plan, limits, planned - finished), notify);
  }
  std::vector<BatchProblem>& problems = report.work.problems;
  problems.insert(problems.begin(), broken.begin(), broken.end());
  report.agents = summarize(plan, folder, problems);
  for (const AgentSummary& agent : report.agents) {
    report.episodes.planned += agent.episodes.planned;
    report.episodes.finished += agent.episodes.finished;
  }
  options.json ? print_report_json(report, plan, folder) : print_report(report, folder);

  ExitStatus status = ExitStatus::done;
  for (const BatchProblem& problem : problems) {
    status = std::max(status, meaning_of(problem.kind).second);
  }
  return status;
}

}  // namespace

void declare_batch(Command& reprise) {
  Command command = reprise.subcommand("batch", "Record a suite of scenarios, or resume that");
  BatchOptions& options = command.runs(batch);
  command.required("suite", "FOLDER", options.suite, "A folder with scenarios under it");
  command.required("-o,--output", "FOLDER", options.output, "The folder to write or resume");
  command.option("--agent", "AGENT", options.agents, "An agent, as for run; required, repeats");
  command.option("--include", "GLOB", options.selection.include, "Only these scenarios; repeats");
  command.option("--exclude", "GLOB", options.selection.exclude, "Not these scenarios; repeats");
  command.option("--trials", "K", options.trials, "Episodes for each scenario and agent (1)");
  command.option("-j,--jobs", "N", options.jobs, "Episodes at once (one for each core)");
  command.option("--agent-limit", "[AGENT=]N", options.agent_limits,
                 "Episodes at once of each agent, or of that one; repeats");
  command.option("--host-memory", "SIZE", options.host_memory,
                 "Memory for all running episodes (what is available)");
  command.option("--retries", "N", options.retries, "Further attempts after a harness error (2)");
  command.option("--shard", "I/N", options.shard, "Only part I of N, counted from 0");
  command.flag("--slurm", options.slurm, "Submit the batch as a job array");
  command.option("--slurm-jobs", "N", options.slurm_jobs, "The most jobs in the array (16)");
  command.option("--slurm-option", "OPTION", options.slurm_options, "Passed to sbatch; repeats");
  command.flag("--force", options.force,
               "Replace the episodes whose scenario, agent or options have changed");
  declare_episode_settings(command, options.episode);
  command.flag("--json", options.json, "Print the summary as JSON");
}

}  // namespace reprise
