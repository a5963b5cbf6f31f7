// reprise verify: checks traces without a machine.

#include "replay/verify/verify.h"

#include <fmt/format.h>

#include "harness/batch/in_order.h"
#include "harness/host/ssh_signature.h"
#include "recorder/output/json_text.h"
#include "recorder/system/errors.h"
#include "replay/report/losses.h"
#include "tools/cli/limit_options.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

struct VerifyOptions {
  std::vector<std::filesystem::path> traces;
  std::optional<std::filesystem::path> signers;
  LimitOptions limits;
  bool json = false;
};

// The result has the members of the trace's entry in the JSON, and its signature.
WorkData verify_one(const WorkData& order, const Caller& caller) {
  const TraceReader trace(order.at("trace").get<std::string>());
  // At once, or a recorder may sign a later head than the reader has.
  const std::optional<std::string> signature = trace.signature();
  verify_episode(trace);
  std::optional<std::string> key;
  if (signature) key = key_that_signed(trace.chain(), *signature);
  if (signature && !key) {
    throw DamagedData(trace.path().string() +
                      " was changed after it was signed: its signature does not fit");
  }
  return {{"intact", true},
          {"sealed", trace.sealed()},
          {"steps", trace.step_count()},
          {"chain", trace.chain().hex()},
          {"syscalls_dropped", warn_of_losses(trace, caller)},
          {"key", or_null(key)},
          {"signature", or_null(signature)}};
}

// Throws DamagedData unless `signers` allows the trace's signature.
std::string allowed_signer(const std::string& trace, const Json& verified,
                           const AllowedSigners& signers) {
  if (verified.at("key").is_null()) throw DamagedData(trace + " is not signed");
  const Sha256 chain = Sha256::from_hex(verified.at("chain").get<std::string>()).value();
  if (const auto signer = signers.signer_of(chain, verified.at("signature"))) return *signer;
  throw DamagedData(fmt::format("{} is signed with the {}, which {} does not allow", trace,
                                verified.at("key").get<std::string>(), signers.file().string()));
}

std::string intact_line(const Json& entry) {
  const auto text = [&](const char* key) { return entry.at(key).get<std::string>(); };
  std::string line = fmt::format("{}: intact{}, {} steps, chain {}", text("trace"),
                                 entry.at("sealed") == true ? "" : " but interrupted",
                                 entry.at("steps").get<uint64_t>(), text("chain"));
  if (entry.at("key").is_null()) return line;
  return fmt::format("{}, signed{} with the {}", line,
                     entry.at("signer").is_null() ? "" : " by " + text("signer"), text("key"));
}

ExitStatus verify(const VerifyOptions& options) {
  std::optional<AllowedSigners> signers;
  if (options.signers) signers.emplace(*options.signers);
  std::vector<WorkItem> items;
  for (const auto& path : expand_trace_paths(options.traces))
    items.push_back(item_that_reads(path));

  ExitStatus status = ExitStatus::done;
  Json entries = Json::array();
  const auto take = [&](size_t item, const WorkReply& reply) {
    Json& entry = entries.emplace_back(Json{{"trace", items[item].name}, {"intact", false}});
    for (const char* key :
         {"sealed", "steps", "chain", "error", "syscalls_dropped", "key", "signer"}) {
      entry[key] = nullptr;
    }
    try {
      if (reply.failure) reply.failure->rethrow();
      if (signers) entry["signer"] = allowed_signer(items[item].name, reply.result, *signers);
    } catch (const std::runtime_error&) {
      const Failure failure = current_failure();
      print_error(failure.naming(items[item].name));
      entry["error"] = failure.message;
      status = std::max(status, failure.status);
      return;
    }
    entry.update(reply.result);
    entry.erase("signature");
    if (!options.json) print_line(intact_line(entry));
  };
  work_in_order(verify_work, items, limits_from(options.limits), caller_at_terminal(), take);
  if (options.json) print_json({{"traces", entries}});
  return status;
}

}  // namespace

const Work verify_work{"verify", verify_one};

void declare_verify(Command& reprise) {
  Command command =
      reprise.subcommand("verify", "Check traces for damage and forgery, without a machine");
  VerifyOptions& options = command.runs(verify);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.option("--signers", "FILE", options.signers,
                 "Demand a signature by a key in this allowed_signers file");
  declare_jobs_option(command, options.limits);
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
