#include "replay/report/rerun_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/codec/text.h"
#include "tools/cli/terminal.h"
#include "replay/report/episode_report.h"
#include "replay/report/json_null.h"
#include "replay/report/junit.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

struct Counts {
  uint64_t finished = 0;
  uint64_t recorded = 0;
  uint64_t changed = 0;
  uint64_t failed = 0;
  uint64_t skipped = 0;
};

Counts count(const std::vector<RerunItem>& items) {
  Counts counts;
  for (const RerunItem& item : items) {
    if (item.finished) ++counts.finished;
    if (item.finished && !item.resumed) ++counts.recorded;
    if (!item.regressions.empty()) ++counts.changed;
    if (item.failure) ++counts.failed;
    if (!item.skipped.empty()) ++counts.skipped;
  }
  return counts;
}

std::string regressions_text(const RerunItem& item) {
  std::string text;
  for (const auto& [what, where, recorded, rerun] : item.regressions) {
    if (!text.empty()) text += '\n';
    text += where.empty() ? fmt::format("  the {} was {}, and is now {}", what, recorded, rerun)
                          : fmt::format("  {}\n    was: {}\n    now: {}", where, recorded, rerun);
  }
  return text;
}

std::string failure_text(const RerunItem& item) {
  if (item.pending()) return "interrupted";
  return item.failure ? item.failure->message : "";
}

Json comparison_json(const RerunItem& item) {
  Json changes = Json::array();
  for (const auto& [what, where, recorded, rerun] : item.regressions) {
    changes.push_back(
        {{"what", what}, {"where", or_null(where)}, {"recorded", recorded}, {"rerun", rerun}});
  }
  const Json parting =
      item.parting ? Json{{"step", item.parting->step}, {"what", item.parting->what}} : Json();
  return {{"changed", item.finished ? Json(!changes.empty()) : Json()},
          {"changes", changes},
          {"parts_at", parting}};
}

void print_parting(const RerunItem& item) {
  if (!item.parting) return;
  std::string what = item.parting->what;
  std::ranges::replace(what, '_', ' ');
  print_line(fmt::format("{}: step {} is the first to differ, in its {}",
                         printable_line(item.trace.string()), item.parting->step, what));
}

void print_changes(const RerunItem& item) {
  print_line(
      fmt::format("{}: changed\n{}", printable_line(item.trace.string()), regressions_text(item)));
}

}  // namespace

void print_rerun(const RerunItem& item, const TraceReader& rerun) {
  print_episode_summary(rerun);
  print_parting(item);
  if (!item.regressions.empty()) return print_changes(item);
  if (item.finished) print_line(printable_line(item.trace.string()) + ": unchanged");
}

void print_rerun_json(const RerunItem& item, const TraceReader& rerun) {
  Json more = comparison_json(item);
  if (!item.rerun) more["trace"] = nullptr;
  print_episode_json(rerun, std::nullopt, more);
}

void print_reruns(const std::vector<RerunItem>& items, uint64_t harness_errors) {
  std::map<std::string, uint64_t> skipped_by_reason;
  for (const RerunItem& item : items) {
    print_parting(item);
    if (!item.regressions.empty()) print_changes(item);
    if (!item.skipped.empty()) ++skipped_by_reason[item.skipped];
    if (item.failure) print_line("failed: " + item.failure->naming(item.trace));
  }
  for (const auto& [reason, traces] : skipped_by_reason) {
    print_line(fmt::format("skipped {}: {}", traces, printable_line(reason)));
  }
  const Counts counts = count(items);
  print_line(fmt::format("{} of {} rerun, {} of them now; {} changed; harness errors: {}",
                         counts.finished, items.size() - counts.skipped, counts.recorded,
                         counts.changed, harness_errors));
}

Json reruns_json(const std::vector<RerunItem>& items, uint64_t harness_errors) {
  Json traces = Json::array();
  for (const RerunItem& item : items) {
    Json entry{{"trace", item.trace.string()},
               {"rerun", item.rerun ? Json(item.rerun->string()) : Json()},
               {"skipped", or_null(item.skipped)},
               {"error", or_null(failure_text(item))}};
    entry.update(comparison_json(item));
    traces.push_back(std::move(entry));
  }
  const Counts counts = count(items);
  return {{"finished", counts.finished},
          {"recorded", counts.recorded},
          {"changed", counts.changed},
          {"failed", counts.failed},
          {"skipped", counts.skipped},
          {"harness_errors", harness_errors},
          {"traces", traces}};
}

void write_reruns_junit(const std::filesystem::path& path, const std::vector<RerunItem>& items) {
  std::vector<TestCase> cases;
  for (const RerunItem& item : items) {
    if (!item.skipped.empty()) continue;
    cases.push_back({item.trace.string(), item.wall, regressions_text(item), failure_text(item)});
  }
  write_junit(path, "reprise rerun", cases);
}

}  // namespace reprise
