// reprise mcp: serves one recorded episode to an MCP client.

#include <fmt/chrono.h>
#include <unistd.h>

#include "harness/agents/step_text.h"
#include "harness/host/cancellation.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"
#include "tools/mcp/detach.h"
#include "tools/mcp/mcp_agent.h"

namespace reprise {
namespace {

using Clock = std::chrono::steady_clock;

struct NoClient : std::exception {};

// A client starts its server with the same arguments each time, so -o may name a folder.
std::filesystem::path trace_path(const std::filesystem::path& output) {
  if (!std::filesystem::is_directory(output)) return output;
  return output /
         fmt::format("{:%Y%m%d-%H%M%S}-{}.trace", fmt::gmtime(std::time(nullptr)), ::getpid());
}

ExitStatus record_for_client(const EpisodeOptions& options, int lifeline) {
  catch_interrupts();
  std::unique_ptr<McpServer> server;
  const auto meet_client = [&](const AgentRequest& request) {
    AgentOptions given(request.options);
    const AgentView view = take_view(given);
    given.refuse_the_rest();
    server = std::make_unique<McpServer>(request.instruction, view.toolset, lifeline);
    const std::optional<std::string> client = server->await_client();
    if (!client) throw NoClient();
    return make_mcp_agent(*server, *client, view);
  };

  Conclusion conclusion;
  try {
    conclusion = record_with_options(options, meet_client, {.note = print_error});
  } catch (const NoClient&) {
    print_error("no client called a tool, so nothing was recorded");
    return ExitStatus::done;
  } catch (const std::runtime_error& error) {
    if (server) turn_away_calls(*server, error.what(), Clock::now());
    throw;
  }
  print_error(fmt::format("{}: {}", options.output.path.string(), over_text(conclusion)));
  turn_away_calls(*server, over_text(conclusion), Clock::time_point::max());
  return conclusion.outcome == Outcome::harness_error ? ExitStatus::host_failed : ExitStatus::done;
}

ExitStatus serve(const EpisodeOptions& given) {
  EpisodeOptions options = given;
  options.agent = "mcp";
  options.output.path = trace_path(given.output.path);
  return run_detached([&options](int lifeline) { return record_for_client(options, lifeline); });
}

}  // namespace

void declare_mcp(Command& reprise) {
  Command command =
      reprise.subcommand("mcp", "Serve one recorded episode over MCP on standard input and output");
  declare_episode_options(command, command.runs(serve));
  command.reword("--output", "TRACE|DIR",
                 "The trace to write, or a folder that exists to write a new one in");
}

}  // namespace reprise
