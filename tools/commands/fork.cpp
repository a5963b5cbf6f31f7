// reprise fork: keeps an episode's first steps, and goes on with another agent.

#include "replay/fork.h"

#include "harness/host/cancellation.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"
#include "replay/report/episode_report.h"

namespace reprise {
namespace {

struct ForkOptions {
  std::filesystem::path trace;
  TraceDestination output;
  ForkRequest request;
  std::vector<std::string> agent_options;
  std::optional<std::filesystem::path> scenario;
  std::vector<std::string> granted_variables;
  std::optional<double> agent_timeout_seconds;
  HostOptions host;
  bool json = false;
};

ExitStatus fork(const ForkOptions& options) {
  const TraceReader parent(options.trace);
  check_other_trace(options.trace, options.output.path);
  ForkRequest request = options.request;
  request.agent_options = parse_agent_options(options.agent_options);
  request.host = settings_from(options.host, options.granted_variables);
  if (options.agent_timeout_seconds) {
    request.agent_timeout =
        seconds_option("--agent-timeout", *options.agent_timeout_seconds, 0.001);
  }
  if (options.scenario) {
    request.solution =
        load_scenario(*options.scenario, granted_variables(options.granted_variables)).solution;
  }
  catch_interrupts();
  const Conclusion conclusion = fork_episode(Store(Store::default_root()), parent, request,
                                             options.output, caller_at_terminal());
  return report_episode(options.output.path, conclusion, options.json);
}

}  // namespace

void declare_fork(Command& reprise) {
  Command command = reprise.subcommand("fork", "Go on from a step with another agent");
  ForkOptions& options = command.runs(fork);
  ForkRequest& request = options.request;
  command.required("trace", "TRACE", options.trace, "The trace, which stays as it is");
  command.required("--at", "N", request.step, "The last step to keep; 0 keeps only the set-up");
  command.required("--agent", "AGENT", request.agent, "An agent, as for run");
  command.required("-o,--output", "TRACE", options.output.path, "The trace to write");
  command.flag("--force", options.output.force, "Replace the trace if it exists");
  command.option("--message", "TEXT", request.hint,
                 "A hint, which follows the conversation so far");
  command.option("--agent-option", "KEY=VALUE", options.agent_options,
                 "An option of the agent's; repeats");
  command.option("--scenario", "FOLDER", options.scenario, "Where the oracle finds its solution");
  command.option("--env", "NAME", options.granted_variables,
                 "Let that scenario's ${NAME} be filled from this host; repeats");
  command.option("--max-steps", "N", request.max_steps, "For the new agent (as recorded)");
  command.option("--max-tokens", "N", request.max_tokens, "For the new agent (as recorded)");
  command.option("--agent-timeout", "SECONDS", options.agent_timeout_seconds,
                 "For the new agent (as recorded)");
  for_each_host_option(options.host, declare_on(command));
  command.flag("--json", options.json, "Print the episode as JSON");
}

}  // namespace reprise
