#include "tools/view/batch_page.h"

#include <fmt/format.h>

#include "recorder/output/json_text.h"
#include "recorder/system/errors.h"
#include "scoring/report/fidelity_report.h"
#include "scoring/report/score_report.h"
#include "scoring/report/statistic_json.h"
#include "tools/cli/trace_paths.h"
#include "tools/view/page.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

Json cell_episode_json(const Sample& sample) {
  return {{"task", sample.task},
          {"agent", sample.agent},
          {"seed", std::to_string(sample.seed)},
          {"backend", sample.backend},
          {"outcome", sample.outcome_name()},
          {"reward", or_null(sample.reward)},
          {"error", sample.error},
          {"wall_limit", sample.cut_short},
          {"trace_word", shell_word(sample.trace)},
          {"page_word", shell_word(fs::path(sample.trace) += ".html")}};
}

Json mean_json(const NamedPoint& mean) {
  return {{"name", mean.name}, {"sandbox", mean.point.sandbox}, {"real", mean.point.real}};
}

Json real_side_json(const TraceFidelity& result) {
  Json json = fidelity_json(result);
  json["agent_means"] = json_array(result.comparison.fidelity.agent_means, mean_json);
  json["task_means"] = json_array(result.comparison.fidelity.task_means, mean_json);
  return json;
}

std::string name_of_folder(const fs::path& folder) {
  return fs::canonical(folder).filename();
}

}  // namespace

Caveats write_batch_page(const fs::path& folder, const std::optional<fs::path>& real_folder,
                         const OutputDestination& destination) {
  Page page(destination, batch_assets());
  const std::vector<fs::path> traces = expand_trace_paths({folder});
  Caveats caveats;
  std::vector<Sample> samples;
  Json real_side;
  if (real_folder) {
    TraceFidelity result = compare_traces(traces, expand_trace_paths({*real_folder}));
    if (result.comparison.pairs.empty()) {
      std::vector<std::string> lines = result.caveats.messages();  // they may name the cause
      lines.push_back(fmt::format("no episode in {} pairs with one in {}", folder.string(),
                                  real_folder->string()));
      throw InputError(fmt::to_string(fmt::join(lines, "\n")));
    }
    real_side = real_side_json(result);
    real_side["name"] = name_of_folder(*real_folder);
    caveats = std::move(result.caveats);
    samples = std::move(result.sandbox);
  } else {
    samples = read_pooled_samples(traces, caveats);
  }

  page.add("batch", {{"name", name_of_folder(folder)},
                     {"scores", scores_json(score_samples(samples), caveats)},
                     {"episodes", json_array(samples, cell_episode_json)},
                     {"fidelity", std::move(real_side)}});
  page.finish();
  return caveats;
}

}  // namespace reprise
