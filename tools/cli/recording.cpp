#include "tools/cli/recording.h"

#include <cstdio>

#include "replay/report/episode_report.h"
#include "tools/cli/terminal.h"

namespace reprise {
namespace {

// The table of steps, row by row.
class StepTable {
 public:
  void add(const Step& step) {
    const std::string text = (rows_++ == 0 ? step_headings() : "") + step_row(step);
    // The episode goes on even if nobody reads this any more.
    std::fputs(text.c_str(), stdout);
    std::fflush(stdout);
  }

  void fill_up_to(uint32_t end, const TraceReader& trace) {
    while (rows_ < end) add(trace.step(rows_));
  }

 private:
  uint32_t rows_ = 0;
};

}  // namespace

ExitStatus record_and_report(const std::filesystem::path& trace, bool json,
                             const std::function<Conclusion(const Caller&)>& record,
                             const TraceReader* parent) {
  Caller caller = caller_at_terminal();
  cancel_on_signals(caller.cancellation);
  StepTable table;
  if (!json) {
    caller.step_ended = [&](const Step& step) {
      caller.progress("");
      if (parent != nullptr) table.fill_up_to(step.index, *parent);
      table.add(step);
    };
  }
  const Conclusion conclusion = record(caller);

  const TraceReader recorded(trace);
  if (json) {
    write_episode_json(recorded, print_text);
  } else {
    table.fill_up_to(recorded.step_count(), recorded);  // the last may be unfinished
    print_text(conclusion_text(recorded));
  }
  if (conclusion.outcome != Outcome::harness_error) return ExitStatus::done;
  print_error(conclusion.error);
  return ExitStatus::host_failed;
}

}  // namespace reprise
