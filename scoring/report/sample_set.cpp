#include "scoring/report/sample_set.h"

#include <fmt/format.h>

#include "recorder/trace/reader.h"

namespace reprise {

void Caveats::warn(const std::vector<Finding>& findings) {
  warnings.insert(warnings.end(), findings.begin(), findings.end());
}

void Caveats::note_unreadable(const std::filesystem::path& trace, const std::exception& error) {
  unreadable.push_back({trace, error.what(), std::current_exception()});
}

std::vector<std::string> Caveats::messages() const {
  std::vector<std::string> messages;
  messages.reserve(unreadable.size() + 1 + warnings.size());
  for (const UnreadableTrace& file : unreadable) messages.push_back(file.error);
  if (!copies.empty()) {
    messages.push_back(fmt::format(
        "{} is a copy, a replay or a rerun of the episode in {}, and is left out ({} such in all)",
        copies[0].trace.string(), copies[0].original.string(), copies.size()));
  }
  for (const Finding& warning : warnings) messages.push_back(warning.message);
  return messages;
}

std::vector<Sample> read_samples(std::span<const std::filesystem::path> traces, Caveats& caveats) {
  std::vector<Sample> samples;
  for (const std::filesystem::path& trace : traces) {
    try {
      samples.push_back(read_sample(TraceReader(trace)));
    } catch (const std::exception& error) {
      caveats.note_unreadable(trace, error);
    }
  }
  const std::vector<Copy> copies = remove_copies(samples);
  caveats.copies.insert(caveats.copies.end(), copies.begin(), copies.end());
  return samples;
}

std::vector<Sample> read_pooled_samples(std::span<const std::filesystem::path> traces,
                                        Caveats& caveats) {
  std::vector<Sample> samples = read_samples(traces, caveats);
  caveats.warn(find_changed_scenarios(samples));
  caveats.warn(find_mixed_runs(samples));
  return samples;
}

}  // namespace reprise
