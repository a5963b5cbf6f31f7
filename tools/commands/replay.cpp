// reprise replay: executes traces again and compares every step.

#include "replay/replay.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/system/errors.h"
#include "tools/cli/episode_options.h"
#include "tools/cli/failure.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"
#include "replay/report/divergence_report.h"
#include "replay/report/json_null.h"
#include "replay/report/junit.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

struct ReplayOptions {
  std::vector<fs::path> traces;
  std::optional<fs::path> output;
  std::optional<std::string> io;
  std::optional<std::string> signing_key;
  std::optional<fs::path> junit;
  bool checkpoints = false;
  bool force = false;
  bool json = false;
};

struct Attempt {
  TestCase test;
  ReplayResult result;
  ExitStatus status = ExitStatus::done;
};

std::optional<ReplayCopy> copy_from(const ReplayOptions& options,
                                    const std::vector<fs::path>& traces) {
  if (!options.output) {
    if (options.io) throw InputError("--io needs -o, the trace to write");
    if (options.signing_key) throw InputError("--sign needs -o, the trace to write");
    return std::nullopt;
  }
  if (traces.size() != 1) throw InputError("-o takes one trace to replay");
  check_other_trace(traces[0], options.output);
  ReplayCopy copy{{*options.output, options.force},
                  parse_io(options.io.value_or("full")),
                  signing_key_from(options.signing_key)};
  copy.destination.check();
  return copy;
}

Attempt attempt(const fs::path& path, const std::optional<ReplayCopy>& copy,
                const ReplayOptions& options) {
  const auto began = std::chrono::steady_clock::now();
  const Caller caller = caller_at_terminal();
  Attempt done{.test = {.name = path.string()}};
  try {
    const TraceReader trace(path);
    done.result = replay_trace(Store(Store::default_root()), trace, caller, copy,
                               options.checkpoints ? Checkpoints::kept : Checkpoints::none);
    caller.progress("");
    if (done.result.divergence) {
      done.status = ExitStatus::no;
      done.test.failure = divergence_text(trace, *done.result.divergence);
    }
    const std::string exact =
        fmt::format("exact, {} steps{}", done.result.steps,
                    trace.sealed() ? "" : " (the trace was interrupted there)");
    if (!options.json) {
      print_line(
          fmt::format("{}: {}", path.string(), done.result.divergence ? done.test.failure : exact));
    }
  } catch (const std::exception&) {
    const Failure failure = current_failure();
    print_error(failure.naming(path));
    done.status = failure.status;
    done.test.error = failure.message;
  }
  done.test.wall = std::chrono::steady_clock::now() - began;
  return done;
}

Json attempt_json(const Attempt& done) {
  Json divergence;
  if (const auto& found = done.result.divergence) {
    divergence = {{"step", found->step},
                  {"what", found->what},
                  {"where", found->where},
                  {"recorded", found->recorded},
                  {"replayed", found->replayed}};
  }
  return {{"trace", done.test.name},
          {"exact", done.status == ExitStatus::done},
          {"steps", done.result.steps},
          {"divergence", divergence},
          {"error", or_null(done.test.error)}};
}

ExitStatus replay(const ReplayOptions& options) {
  const std::vector<fs::path> traces = expand_trace_paths(options.traces);
  const std::optional<ReplayCopy> copy = copy_from(options, traces);
  if (options.junit) check_report_path(*options.junit);

  ExitStatus status = ExitStatus::done;
  Json results = Json::array();
  std::vector<TestCase> tests;
  for (const fs::path& path : traces) {
    const Attempt done = attempt(path, copy, options);
    status = std::max(status, done.status);
    results.push_back(attempt_json(done));
    tests.push_back(done.test);
  }
  if (options.junit) write_junit(*options.junit, "reprise replay", tests);
  if (options.json) print_json({{"traces", results}});
  return status;
}

}  // namespace

void declare_replay(Command& reprise) {
  Command command = reprise.subcommand("replay", "Execute traces again and compare every step");
  ReplayOptions& options = command.runs(replay);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.option("-o,--output", "TRACE", options.output, "Also record the replay, to this trace");
  command.option("--io", "head|full", options.io,
                 "How much of each read and write that trace keeps (full)");
  command.flag("--force", options.force, "Replace that trace if it exists");
  command.option("--sign", "KEY", options.signing_key, sign_help);
  command.flag("--checkpoints", options.checkpoints, "Keep a checkpoint of each step in the store");
  command.option("--junit", "FILE", options.junit, "Write the results as JUnit XML");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
