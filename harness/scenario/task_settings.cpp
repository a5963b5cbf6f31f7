#include "harness/scenario/task_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/host/quantities.h"
#include "harness/scenario/spelling.h"
#include "recorder/codec/typed_text.h"

namespace reprise {
namespace {

constexpr uint64_t max_size_bytes = 1024 * gib;
constexpr double max_retries = 1'000'000;

// The tables of task.toml. Opening one checks the spelling of its keys.
struct Tables {
  TomlTable root;
  TomlTable task;
  TomlTable environment;
  TomlTable health_check;
  TomlTable agent;
  TomlTable verifier;
  TomlTable solution;
};

// Harbor passes over keys that it does not know, and published tasks have some. So only a key that
// looks like a slip is an error.
TomlTable with_keys(TomlTable table, std::initializer_list<std::string_view> known,
                    std::vector<Finding>& notices) {
  for (const std::string& key : table.keys()) {
    if (std::ranges::find(known, key) != known.end()) continue;
    if (const auto likely = likely_name(key, known)) {
      table.refuse(key, fmt::format("unknown key; did you mean {}?", *likely));
    }
    notices.push_back({"unknown_key", table.place(key) + ": unknown key, which has no effect"});
  }
  return table;
}

Tables open_tables(const TomlTable& root, std::vector<Finding>& notices) {
  return {
      with_keys(root,
                {"schema_version", "version", "task", "metadata", "source", "environment", "agent",
                 "verifier", "solution", "artifacts", "steps", "multi_step_reward_strategy"},
                notices),
      root.table("task"),
      with_keys(
          root.table("environment"),
          {"docker_image", "build_timeout_sec", "os", "cpus", "memory_mb", "memory", "storage_mb",
           "storage", "gpus", "gpu_types", "tpu", "workdir", "env", "healthcheck", "network_mode",
           "allowed_hosts", "allow_internet", "mcp_servers", "skills_dir"},
          notices),
      with_keys(root.table("environment").table("healthcheck"),
                {"command", "interval_sec", "timeout_sec", "start_period_sec", "start_interval_sec",
                 "retries"},
                notices),
      with_keys(root.table("agent"), {"timeout_sec", "user", "network_mode", "allowed_hosts"},
                notices),
      with_keys(root.table("verifier"),
                {"timeout_sec", "user", "env", "network_mode", "allowed_hosts", "environment_mode",
                 "environment", "collect", "reads_steps", "trusts"},
                notices),
      with_keys(root.table("solution"), {"env"}, notices),
  };
}

std::optional<std::string> read_choice(const TomlTable& table, std::string_view key,
                                       std::initializer_list<std::string_view> choices) {
  const auto written = table.text(key);
  if (!written) return std::nullopt;
  std::string choice = lower_case(*written);
  if (std::ranges::find(choices, choice) == choices.end()) {
    table.refuse(key, fmt::format("must be one of {}", fmt::join(choices, ", ")));
  }
  return choice;
}

void refuse_missing_features(const Tables& tables) {
  const TomlTable& environment = tables.environment;
  if (tables.root.has_entries("steps")) {
    tables.root.refuse("steps", "tasks of several steps are not supported");
  }
  if (read_choice(environment, "os", {"linux", "windows"}) == "windows") {
    environment.refuse("os", "Windows is not supported");
  }
  if (environment.number("gpus").value_or(0) != 0) {
    environment.refuse("gpus", "GPUs are not supported");
  }
  if (environment.has_entries("tpu")) environment.refuse("tpu", "TPUs are not supported");
  if (environment.has_entries("mcp_servers")) {
    environment.refuse("mcp_servers", "MCP servers of a task's own are not supported");
  }

  const TomlTable& verifier = tables.verifier;
  constexpr std::string_view separate = "a separate environment for the verifier is not supported";
  if (read_choice(verifier, "environment_mode", {"shared", "separate"}) == "separate") {
    verifier.refuse("environment_mode", separate);
  }
  if (verifier.has("environment")) verifier.refuse("environment", separate);
  if (verifier.has_entries("collect")) {
    verifier.refuse("collect", "commands that collect artifacts are not supported");
  }
}

void note_differences(const Tables& tables, std::vector<Finding>& notices) {
  const auto note = [&](const char* rule, const TomlTable& table, std::string_view key,
                        std::string_view message) {
    notices.push_back({rule, fmt::format("{}: {}", table.place(key), message)});
  };
  const TomlTable& environment = tables.environment;
  const char* version_key = tables.root.has("schema_version") ? "schema_version" : "version";
  const std::string version = tables.root.text_or_number(version_key).value_or("1");
  if (version != "1" && !version.starts_with("1.")) {
    note("unknown_schema", tables.root, version_key, "not a version 1, but read as one");
  }

  const double cpus = environment.number("cpus").value_or(1);
  if (cpus <= 0) environment.refuse("cpus", "must be above 0");
  if (cpus > 1) note("one_cpu", environment, "cpus", fmt::format("gets 1 CPU, not {}", cpus));

  if (environment.has("skills_dir")) {
    note("ignored_key", environment, "skills_dir", "the agent is not told of these skills");
  }
  if (tables.root.has_entries("artifacts")) {
    note("ignored_key", tables.root, "artifacts", "artifacts are not copied out of the guest");
  }
  if (tables.health_check.has("start_interval_sec")) {
    note("ignored_key", tables.health_check, "start_interval_sec", "interval_sec is used instead");
  }
}

std::optional<GuestNs> read_duration(const TomlTable& table, std::string_view key) {
  const auto seconds = table.number(key);
  if (!seconds) return std::nullopt;
  if (*seconds < 0 || *seconds > max_guest_seconds) {
    table.refuse(key, fmt::format("must be from 0 to {:.0f} seconds", max_guest_seconds));
  }
  return GuestNs::from_seconds(*seconds);
}

std::optional<GuestNs> read_timeout(const TomlTable& table, std::string_view key) {
  const auto timeout = read_duration(table, key);
  if (timeout == GuestNs{0}) table.refuse(key, "must be above 0");
  return timeout;
}

// `memory_mb = 2048`, or as it used to be spelt, `memory = "2G"`.
std::optional<uint64_t> read_size(const TomlTable& table, const std::string& old_key) {
  const auto whole_mib = [&](std::string_view key, double size_mib) {
    if (size_mib < 1 || size_mib * mib > max_size_bytes) {
      table.refuse(key, "must be from 1 MiB to " + format_size(max_size_bytes));
    }
    return static_cast<uint64_t>(size_mib) * mib;
  };
  const std::string key = old_key + "_mb";
  std::optional<uint64_t> size_bytes;
  if (const auto size_mib = table.number(key)) size_bytes = whole_mib(key, *size_mib);

  const auto text = table.text_or_number(old_key);
  if (!text) return size_bytes;
  const auto parsed = parse_size(*text);
  if (!parsed || std::ranges::none_of(*text, [](unsigned char c) { return std::isalpha(c); })) {
    table.refuse(old_key, R"(must be a size with its unit, such as "2G")");
  }
  const uint64_t old_size_bytes = whole_mib(old_key, static_cast<double>(*parsed) / mib);
  if (size_bytes && size_bytes != old_size_bytes) table.refuse(old_key, "disagrees with " + key);
  return old_size_bytes;
}

std::string read_workdir(const TomlTable& environment) {
  std::string workdir = environment.text("workdir").value_or("");
  if (!workdir.empty() && !workdir.starts_with('/')) {
    environment.refuse("workdir", "must be an absolute path");
  }
  return workdir;
}

std::optional<HealthCheck> read_health_check(const Tables& tables) {
  if (!tables.environment.has("healthcheck")) return std::nullopt;
  const TomlTable& table = tables.health_check;
  const std::string command = table.text("command").value_or("");
  if (command.empty()) table.refuse("command", "is missing");
  const double retries = table.number("retries").value_or(3);
  if (retries < 0 || retries > max_retries || retries != std::floor(retries)) {
    table.refuse("retries", fmt::format("must be a whole number from 0 to {:.0f}", max_retries));
  }
  return HealthCheck{
      .command = command,
      .interval = read_duration(table, "interval_sec").value_or(GuestNs::from_seconds(5)),
      .timeout = read_timeout(table, "timeout_sec").value_or(GuestNs::from_seconds(30)),
      .start_period = read_duration(table, "start_period_sec").value_or(GuestNs{}),
      // Even with no retries, it takes one failure to fail.
      .retries = std::max(static_cast<uint32_t>(retries), 1U),
  };
}

struct HostVariable {
  std::string name;
  std::optional<std::string> fallback;
};

// As in Harbor, only a whole value is a reference: ${NAME} or ${NAME:-fallback}.
std::optional<HostVariable> parse_host_variable(const std::string& value) {
  if (!value.starts_with("${") || !value.ends_with('}')) return std::nullopt;
  const std::string inner = value.substr(2, value.size() - 3);
  const size_t name_size = std::min(inner.find_first_of(":}"), inner.size());
  if (name_size == 0) return std::nullopt;
  if (name_size == inner.size()) return HostVariable{inner, std::nullopt};
  if (inner.compare(name_size, 2, ":-") != 0) return std::nullopt;
  return HostVariable{inner.substr(0, name_size), inner.substr(name_size + 2)};
}

// A variable that cannot be filled is an error, unless there are `notices` to put it in.
Environment read_env(const TomlTable& owner, const Environment& granted,
                     std::vector<Finding>* notices = nullptr) {
  const TomlTable table = owner.table("env");
  Environment env;
  for (const std::string& key : table.keys()) {
    if (key.empty() || key.find('=') != std::string::npos || key.find('\0') != std::string::npos) {
      table.refuse(key, "cannot be the name of a variable");
    }
    const std::string value = table.text(key).value_or("");
    const auto reference = parse_host_variable(value);
    if (!reference) {
      env[key] = value;
    } else if (granted.contains(reference->name)) {
      env[key] = granted.at(reference->name);
    } else if (reference->fallback) {
      env[key] = *reference->fallback;
    } else {
      const std::string cause =
          fmt::format("needs the host's {0}; pass --env {0}, and the trace will hold its value",
                      reference->name);
      if (notices == nullptr) table.refuse(key, cause);
      notices->push_back({"unset_variable", fmt::format("{}: {}", table.place(key), cause)});
    }
  }
  return env;
}

}  // namespace

TaskSettings read_task_settings(const TomlTable& root, const Environment& granted) {
  TaskSettings settings;
  const Tables tables = open_tables(root, settings.notices);
  refuse_missing_features(tables);
  note_differences(tables, settings.notices);
  settings.name = tables.task.text("name").value_or("");

  const TomlTable& environment = tables.environment;
  const GuestNs ten_minutes = GuestNs::from_seconds(600);
  settings.docker_image = environment.text("docker_image").value_or("");
  settings.build_timeout = std::chrono::ceil<std::chrono::seconds>(std::chrono::nanoseconds(
      read_timeout(environment, "build_timeout_sec").value_or(ten_minutes).count));
  settings.cpus =
      static_cast<uint32_t>(std::ceil(std::min(environment.number("cpus").value_or(1), 1e6)));
  settings.memory_bytes = read_size(environment, "memory");
  settings.disk_bytes = read_size(environment, "storage");
  settings.workdir = read_workdir(environment);
  settings.env = read_env(environment, granted);
  settings.health_check = read_health_check(tables);
  settings.network = read_task_network(root, settings.notices);

  settings.agent_user = tables.agent.text_or_number("user").value_or("");
  settings.agent_timeout = read_timeout(tables.agent, "timeout_sec");

  settings.verifier_user = tables.verifier.text_or_number("user").value_or("");
  settings.verifier_timeout = read_timeout(tables.verifier, "timeout_sec").value_or(ten_minutes);
  settings.verifier_env = read_env(tables.verifier, granted);
  settings.verifier_reads_steps = tables.verifier.boolean("reads_steps").value_or(false);
  settings.verifier_trusts = tables.verifier.texts("trusts");
  if (std::ranges::count(settings.verifier_trusts, "") > 0) {
    tables.verifier.refuse("trusts", "has an empty path");
  }

  // Only the oracle needs these, so they must not keep other agents from the task.
  settings.solution_env = read_env(tables.solution, granted, &settings.notices);
  return settings;
}

}  // namespace reprise
