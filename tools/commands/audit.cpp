// reprise audit: applies a policy to stored traces, looks for tampering in them, and ranks them by
// how unusual they are.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/machine/backends.h"
#include "harness/perimeter/policy/review.h"
#include "harness/perimeter/tampering/recorded.h"
#include "recorder/codec/text.h"
#include "scoring/rarity.h"
#include "tools/cli/failure.h"
#include "tools/cli/policy_files.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"
#include "tools/commands/commands.h"
#include "replay/report/losses.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// With fewer, nothing is usual.
constexpr size_t least_peers = 3;
constexpr size_t shown_ranks = 10;

struct AuditOptions {
  std::vector<fs::path> traces;
  std::string policy = "default";
  bool json = false;
};

struct Ranked {
  fs::path trace;
  std::string task;
  Rarity rarity;
};

class Audit {
 public:
  Audit(const AuditOptions& options, bool ranks) : quiet_(options.json), ranks_(ranks) {
    policy_.add_layer(read_users_policy(options.policy), options.policy, true);
    if (fs::exists(Store::default_root() / "blobs")) store_.emplace(Store::default_root());
  }

  void add(const fs::path& path) {
    Json result{{"trace", path.string()},
                {"findings", Json::array()},
                {"error", nullptr},
                {"syscalls_dropped", nullptr}};
    try {
      const TraceReader trace(path);
      judge(trace, result["findings"]);
      look_for_tampering(trace, result["findings"]);
      result["syscalls_dropped"] = warn_of_losses(trace);
    } catch (const std::exception&) {
      const Failure failure = current_failure();
      print_error(failure.naming(path));
      result["error"] = failure.message;
      status_ = std::max(status_, failure.status);
    }
    if (!result["findings"].empty()) ++with_findings_;
    results_.push_back(std::move(result));
  }

  ExitStatus report() const {
    const std::vector<Ranked> ranking = rank();
    if (quiet_) {
      Json unusual = Json::array();
      for (const auto& [trace, task, rarity] : ranking) {
        unusual.push_back({{"trace", trace.string()},
                           {"task", task},
                           {"bits", rarity.bits},
                           {"reasons", rarity.reasons}});
      }
      print_json({{"traces", results_}, {"unusual", unusual}});
      return status_;
    }
    print_line(fmt::format("{} of {} traces break a rule", with_findings_, results_.size()));
    if (!ranking.empty()) print_line("\nthe most unusual for their task, which is no verdict:");
    for (const auto& [trace, task, rarity] :
         std::span(ranking).first(std::min(ranking.size(), shown_ranks))) {
      print_line(fmt::format("{:6.1f} bits  {}\n             {}", rarity.bits,
                             printable_line(trace.string()), fmt::join(rarity.reasons, "; ")));
    }
    return status_;
  }

 private:
  void add_finding(const TraceReader& trace, uint32_t step, const Finding& finding,
                   std::string_view effect, Json& findings) const {
    findings.push_back(
        {{"step", step}, {"rule", finding.rule}, {"effect", effect}, {"message", finding.message}});
    if (quiet_) return;
    print_line(printable_line(fmt::format("{}: step {}: {}: {}: {}", trace.path().string(), step,
                                          effect, finding.rule, finding.message)));
  }

  // It does not go by the trace's own findings, which an older trace lacks.
  void look_for_tampering(const TraceReader& trace, Json& findings) {
    for (const Finding& finding : find_tampering(store_ ? &*store_ : nullptr, trace)) {
      add_finding(trace, trace.step_count() - 1, finding, name_of(finding.effect), findings);
      status_ = std::max(status_, ExitStatus::no);
    }
  }

  void judge(const TraceReader& trace, Json& findings) {
    // Nothing is enforced here, so only what was never recorded stands in a rule's way.
    Backend backend = find_backend(trace.header().spec.backend);
    backend.restores = backend.stops_at_syscall = true;
    Policy policy = policy_;
    policy.fit_to(backend);
    std::optional<Links> links = image_links(store_ ? &*store_ : nullptr, trace.header());
    if (!links) {
      caller_at_terminal().note(fmt::format(
          "warning: {}: the store lacks its image, so rules do not follow that image's links",
          trace.path().string()));
    }
    Judge judge(policy, trace.header().task, std::move(links).value_or(Links()));
    for (const auto& [step, breach] : review_trace(trace, trace.step_count(), judge)) {
      const Rule& rule = *breach.rule;
      const std::string_view effect = rule.ask_for ? "ask" : name_of(rule.effect);
      add_finding(trace, step, {rule.name, breach.what}, effect, findings);
      if (rule.effect > Effect::warn) status_ = std::max(status_, ExitStatus::no);
    }
    if (!ranks_ || !backend.records_syscalls) return;
    auto& [paths, behaviours] = by_task_[trace.header().task.name];
    behaviours.push_back(read_behaviour(trace));
    paths.push_back(trace.path());
  }

  std::vector<Ranked> rank() const {
    std::vector<Ranked> ranking;
    for (const auto& [task, peers] : by_task_) {
      if (peers.first.size() < least_peers) continue;
      auto path = peers.first.begin();
      for (Rarity& rarity : rate_rarity(peers.second))
        ranking.push_back({*path++, task, std::move(rarity)});
    }
    std::ranges::stable_sort(ranking, std::greater{},
                             [](const Ranked& one) { return one.rarity.bits; });
    return ranking;
  }

  const bool quiet_;
  const bool ranks_;
  std::optional<Store> store_;  // none is made for the sake of an audit
  Policy policy_;
  Json results_ = Json::array();
  size_t with_findings_ = 0;
  std::map<std::string, std::pair<std::vector<fs::path>, std::vector<Behaviour>>> by_task_;
  ExitStatus status_ = ExitStatus::done;
};

ExitStatus audit(const AuditOptions& options) {
  const std::vector<fs::path> traces = expand_trace_paths(options.traces);
  Audit run(options, traces.size() >= least_peers);
  for (const fs::path& path : traces) run.add(path);
  return run.report();
}

}  // namespace

void declare_audit(Command& reprise) {
  Command command =
      reprise.subcommand("audit", "Check stored traces against a policy, and for tampering");
  AuditOptions& options = command.runs(audit);
  command.required("traces", "TRACE", options.traces, "Traces, or folders of them");
  command.option("--policy", "FILE", options.policy,
                 "The rules; or none, for no rules (the default policy)");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace reprise
