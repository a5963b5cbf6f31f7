// reprise serve: holds many episodes for a client, over JSON-RPC on standard input and output.

#include <fmt/format.h>

#include "recorder/system/errors.h"
#include "tools/commands/commands.h"
#include "tools/serve/front.h"

namespace reprise {
namespace {

// Each episode takes one of the front's descriptors, of which a process often has only 1024.
constexpr uint64_t most_served_episodes = 1000;

struct ServeOptions {
  uint64_t max_episodes = 64;
};

ExitStatus serve(const ServeOptions& options) {
  if (options.max_episodes < 1 || options.max_episodes > most_served_episodes) {
    throw InputError(fmt::format("--max-episodes must be from 1 to {}", most_served_episodes));
  }
  const Cancellation signalled;
  cancel_on_signals(signalled);
  serve_episodes(options.max_episodes, signalled);
  return ExitStatus::done;
}

}  // namespace

void declare_serve(Command& reprise) {
  Command command =
      reprise.subcommand("serve", "Serve many episodes over JSON-RPC on standard input and output");
  command.option("--max-episodes", "N", command.runs(serve).max_episodes,
                 "The most episodes that may be open at once (64)");
}

}  // namespace reprise
