// reprise run: records one episode.

#include "harness/host/cancellation.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"
#include "replay/report/episode_report.h"

namespace reprise {
namespace {

struct RunOptions {
  EpisodeOptions episode;
  bool json = false;
};

ExitStatus run(const RunOptions& options) {
  catch_interrupts();
  const Conclusion conclusion =
      record_with_options(options.episode, make_agent, caller_at_terminal());
  return report_episode(options.episode.output.path, conclusion, options.json);
}

}  // namespace

void declare_run(Command& reprise) {
  Command command = reprise.subcommand("run", "Record one episode");
  RunOptions& options = command.runs(run);
  command.required("--agent", "AGENT", options.episode.agent,
                   "oracle, noop, script:FILE, exec:COMMAND, openai:MODEL or anthropic:MODEL");
  declare_episode_options(command, options.episode);
  command.flag("--json", options.json, "Print the episode as JSON");
}

}  // namespace reprise
