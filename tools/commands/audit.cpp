// reprise audit: applies a policy to stored traces, looks for tampering in them, and ranks them by
// how unusual they are.

#include "replay/audit/audit.h"
#include "tools/cli/limit_options.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

struct AuditOptions {
  std::vector<std::filesystem::path> traces;
  std::string policy = "default";
  LimitOptions limits;
  bool json = false;
};

ExitStatus audit(const AuditOptions& options) {
  const std::vector<std::filesystem::path> traces = expand_trace_paths(options.traces);
  const AuditReport report = audit_traces(traces, options.policy, limits_from(options.limits),
                                          text_unless(options.json), caller_at_terminal());
  if (options.json) print_json(report.json);
  return report.status;
}

}  // namespace

void declare_audit(Command& reprise) {
  Command command =
      reprise.subcommand("audit", "Check stored traces against a policy, and for tampering");
  AuditOptions& options = command.runs(audit);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.option("--policy", "FILE", options.policy,
                 "The rules; or none, for no rules (the default policy)");
  declare_jobs_option(command, options.limits);
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
