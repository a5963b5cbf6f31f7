// reprise verify: checks traces without a machine.

#include "replay/verify/verify.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/host/ssh_signature.h"
#include "recorder/system/errors.h"
#include "tools/cli/failure.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"
#include "replay/report/json_null.h"
#include "replay/report/losses.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

struct VerifyOptions {
  std::vector<std::filesystem::path> traces;
  std::optional<std::filesystem::path> signers;
  bool json = false;
};

struct Signed {
  std::optional<std::string> key;     // none for an unsigned trace
  std::optional<std::string> signer;  // only with --signers
};

// Throws DamagedData if the signature is not this trace's, or not one that `signers` allows.
Signed check_signature(const TraceReader& trace, const std::optional<std::string>& signature,
                       const std::optional<AllowedSigners>& signers) {
  const std::string name = trace.path().string();
  if (!signature) {
    if (signers) throw DamagedData(name + " is not signed");
    return {};
  }
  const std::optional<std::string> key = key_that_signed(trace.chain(), *signature);
  if (!key)
    throw DamagedData(name + " was changed after it was signed: its signature does not fit");
  if (!signers) return {.key = key};
  const std::optional<std::string> signer = signers->signer_of(trace.chain(), *signature);
  if (signer) return {key, signer};
  throw DamagedData(fmt::format("{} is signed with the {}, which {} does not allow", name, *key,
                                signers->file().string()));
}

std::string intact_line(const TraceReader& trace, const Signed& by) {
  std::string line = fmt::format("{}: intact{}, {} steps, chain {}", trace.path().string(),
                                 trace.sealed() ? "" : " but interrupted", trace.step_count(),
                                 trace.chain().hex());
  if (!by.key) return line;
  return fmt::format("{}, signed{} with the {}", line, by.signer ? " by " + *by.signer : "",
                     *by.key);
}

ExitStatus verify(const VerifyOptions& options) {
  std::optional<AllowedSigners> signers;
  if (options.signers) signers.emplace(*options.signers);
  ExitStatus status = ExitStatus::done;
  Json results = Json::array();
  for (const std::filesystem::path& path : expand_trace_paths(options.traces)) {
    Json result{{"trace", path.string()}, {"intact", false}};
    for (const char* key :
         {"sealed", "steps", "chain", "error", "syscalls_dropped", "key", "signer"}) {
      result[key] = nullptr;
    }
    try {
      const TraceReader trace(path);
      // At once, or a recorder may sign a later head than the reader has.
      const std::optional<std::string> signature = trace.signature();
      verify_episode(trace);
      const Signed by = check_signature(trace, signature, signers);
      result.update({{"intact", true},
                     {"sealed", trace.sealed()},
                     {"steps", trace.step_count()},
                     {"chain", trace.chain().hex()},
                     {"syscalls_dropped", warn_of_losses(trace)},
                     {"key", or_null(by.key)},
                     {"signer", or_null(by.signer)}});
      if (!options.json) print_line(intact_line(trace, by));
    } catch (const std::exception&) {
      const Failure failure = current_failure();
      print_error(failure.message);
      result["error"] = failure.message;
      status = std::max(status, failure.status);
    }
    results.push_back(std::move(result));
  }
  if (options.json) print_json({{"traces", results}});
  return status;
}

}  // namespace

void declare_verify(Command& reprise) {
  Command command =
      reprise.subcommand("verify", "Check traces for damage and forgery, without a machine");
  VerifyOptions& options = command.runs(verify);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.option("--signers", "FILE", options.signers,
                 "Demand a signature by a key in this allowed_signers file");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
