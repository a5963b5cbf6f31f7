#include "harness/batch/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace reprise {
namespace {

constexpr uint64_t bar_columns = 20;

std::string format_duration(std::chrono::duration<double> duration) {
  const int64_t seconds = std::llround(duration.count());
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m {:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h {:02}m", seconds / 3600, seconds / 60 % 60);
}

}  // namespace

std::string progress_line(const BatchProgress& progress) {
  const uint64_t done = std::min(progress.done, progress.total);
  const std::string bar(bar_columns * done / std::max<uint64_t>(progress.total, 1), '#');
  std::string line = fmt::format("[{:-<{}}] {}/{}, {} running", bar, bar_columns, done,
                                 progress.total, progress.running);
  if (progress.errors > 0) {
    line += fmt::format(", {} error{}", progress.errors, progress.errors == 1 ? "" : "s");
  }
  if (progress.done_here == 0) return line;
  const auto left = progress.elapsed / progress.done_here * (progress.total - done);
  return fmt::format("{}, {} left", line, format_duration(left));
}

}  // namespace reprise
