#include "scoring/report/sample_set.h"

#include <fmt/format.h>

#include "recorder/trace/reader.h"
#include "tools/cli/failure.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trace_paths.h"

namespace reprise {

void Caveats::warn(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    print_error(finding.message);
    warnings.push_back(finding);
  }
}

void Caveats::note_unreadable(const std::filesystem::path& trace) {
  const Failure failure = current_failure();
  print_error(failure.message);
  unreadable.push_back({trace, failure.message});
  status = std::max(status, failure.status);
}

std::vector<Sample> read_samples(const std::vector<std::filesystem::path>& paths,
                                 Caveats& caveats) {
  std::vector<Sample> samples;
  for (const std::filesystem::path& trace : expand_trace_paths(paths)) {
    try {
      samples.push_back(read_sample(TraceReader(trace)));
    } catch (const std::exception&) {
      caveats.note_unreadable(trace);
    }
  }
  const std::vector<Copy> copies = remove_copies(samples);
  if (!copies.empty()) {
    print_error(fmt::format(
        "{} is a copy, a replay or a rerun of the episode in {}, and is left out ({} such in all)",
        copies[0].trace.string(), copies[0].original.string(), copies.size()));
  }
  caveats.copies.insert(caveats.copies.end(), copies.begin(), copies.end());
  return samples;
}

}  // namespace reprise
