#include "tools/rerun/folder.h"

#include <fmt/format.h>

#include <deque>
#include <list>
#include <thread>

#include "harness/machine/backends.h"
#include "harness/batch/capacity.h"
#include "harness/batch/progress.h"
#include "harness/batch/recorder_process.h"
#include "harness/host/cancellation.h"
#include "recorder/system/errors.h"
#include "recorder/trace/destination.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds tick{25};

struct Job {
  RerunItem* item;
  TrialFiles files;
  MemoryNeed need;
  uint64_t cores = 1;
  uint64_t failures = 0;
};

struct Running {
  Job job;
  std::unique_ptr<RecorderProcess> recorder;
  Clock::time_point began = Clock::now();
};

// None if there is no trace that can be read.
std::optional<TraceReader> try_open(const fs::path& path) try {
  return TraceReader(path);
} catch (const InputError&) {
  return std::nullopt;
} catch (const DamagedData&) {
  return std::nullopt;
}

bool is_finished(const TraceReader& trace) {
  return !is_aborted(trace.conclusion().outcome);
}

bool lies_within(const fs::path& inner, const fs::path& outer) {
  const auto real = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); };
  return *real(inner).lexically_relative(real(outer)).begin() != "..";
}

LockSet open_output(const RerunFolders& folders, const Caller& caller) {
  if (folders.keep) check_apart(folders, "-o");
  make_output_folder(folders.output);
  LockSet lock(folders.output / "rerun.lock");
  if (!lock.try_take("folder")) {
    caller.note("waiting for another rerun that is at work in " + folders.output.string());
    lock.take("folder");
  }
  return lock;
}

class FolderRerun {
 public:
  FolderRerun(const RerunFolders& folders, const RerunOptions& options, const BatchLimits& limits,
              const Caller& caller)
      : folders_(folders),
        settings_(settings_from(options)),
        spelled_(spell_options(options)),
        limits_(limits),
        notify_(caller),
        lock_(open_output(folders, caller)) {}

  uint64_t run(std::vector<RerunItem>& items) {
    for (RerunItem& item : items) {
      if (item.pending()) guarded(item, [&] { plan(item); });
    }
    clear_the_way();
    progress_.total = progress_.done + waiting_.size();
    while (interrupt_signal() == 0 && !full_disk_ && !(waiting_.empty() && running_.empty())) {
      while (!waiting_.empty() && has_room_for(waiting_.front())) start_next();
      wait_and_collect();
      relieve_memory();
    }
    for (const Running& running : running_) running.recorder->interrupt();
    while (!running_.empty()) wait_and_collect();
    caller_.progress("");
    if (full_disk_) throw HostError(*full_disk_);
    return progress_.errors;
  }

 private:
  // One trace's failure does not stop the rest.
  static void guarded(RerunItem& item, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::runtime_error&) {
      item.failure = current_failure();
    }
  }

  uint64_t cores_for(const RerunItem& item, const EpisodeHeader& recorded) const {
    if (!find_backend(settings_.backend.value_or(recorded.backend)).gives_cpus) return 1;
    return item.scenario != nullptr ? item.scenario->cpus : recorded.machine.cpus;
  }

  MemoryNeed need_of(const RerunItem& item, const EpisodeHeader& recorded) const {
    const SuiteEntry scenario = item.scenario != nullptr ? *item.scenario : SuiteEntry{};
    return MemoryNeed::of(recorded.task.name, settings_.backend.value_or(recorded.backend),
                          settings_.memory_bytes.value_or(std::max(
                              recorded.machine.memory_bytes, scenario.memory_bytes.value_or(0))),
                          settings_.disk_bytes.value_or(std::max(recorded.machine.disk_bytes,
                                                                 scenario.disk_bytes.value_or(0))));
  }

  void plan(RerunItem& item) {
    const TraceReader recorded(item.trace);
    const std::string path = folders_.output / item.trace.lexically_relative(folders_.input);
    const Job job{&item,
                  {path, path + ".partial", path + ".log"},
                  need_of(item, recorded.header()),
                  cores_for(item, recorded.header())};

    const std::string& digest =
        item.scenario != nullptr ? item.scenario->digest : recorded.header().task.digest;
    const auto is_done = [&](const fs::path& file) {
      const std::optional<TraceReader> found = try_open(file);
      return found && is_finished(*found) && is_such_a_rerun(*found, recorded, settings_, digest);
    };
    // It may have been sealed just as an earlier run was killed.
    if (!fs::exists(path) && is_done(job.files.partial)) fs::rename(job.files.partial, path);
    if (!is_done(path)) return waiting_.push_back(job);
    item.resumed = true;
    compare(job);
    ++progress_.done;
  }

  void clear_the_way() const {
    std::vector<fs::path> others;
    for (const Job& job : waiting_) {
      refuse_live_trace(job.files.finished);
      if (fs::exists(job.files.finished)) others.push_back(job.files.finished);
    }
    if (!others.empty() && !folders_.force) {
      throw InputError(fmt::format(
          "{} {} ({} such in all). Choose another folder, or add --force to replace them",
          others.front().string(),
          settings_.agent ? "exists, and the agent may have changed since"
                          : "is not a rerun of this recording with this scenario and these options",
          others.size()));
    }
    for (const fs::path& path : others) fs::remove(path);
  }

  MemoryState memory_state() const {
    MemoryState state{.available_bytes = available_memory_bytes()};
    for (const Running& running : running_) {
      state.running.push_back({running.job.need, running.recorder->held_bytes()});
    }
    return state;
  }

  bool has_room_for(const Job& job) const {
    uint64_t reserved_cores = 0;
    for (const Running& running : running_) reserved_cores += running.job.cores;
    return running_.size() < limits_.jobs && has_cores(job.cores, reserved_cores, limits_.jobs) &&
           budget_.admits(job.need, memory_state());
  }

  void relieve_memory() {
    const MemoryState state = memory_state();
    budget_.observe(state);
    if (!budget_.is_short(state)) return;
    Running& youngest = running_.back();
    youngest.recorder->stop();
    caller_.note(fmt::format("memory is short, so {} will run again later",
                             youngest.job.item->trace.string()));
    halve_company(youngest.job.need, running_.size() - 1);
    waiting_.push_back(std::move(youngest.job));
    running_.pop_back();
  }

  void start_next() {
    const Job job = std::move(waiting_.front());
    waiting_.pop_front();
    std::vector<std::string> arguments{"rerun", "." / job.item->trace, "--force"};
    append_options(arguments, {{"--output", {"." / job.files.partial}}});
    append_options(arguments, spelled_);
    if (job.item->scenario != nullptr) {
      append_options(arguments, {{"--scenario", {"." / job.item->scenario->folder}}});
    }
    fs::create_directories(job.files.partial.parent_path());
    fs::remove(job.files.partial);
    running_.push_back({job, std::make_unique<RecorderProcess>(arguments, job.files.log, lock_)});
  }

  void wait_and_collect() {
    progress_.running = running_.size();
    progress_.elapsed = std::chrono::ceil<std::chrono::seconds>(Clock::now() - began_);
    std::string line = progress_line(progress_);
    if (line != shown_line_) caller_.progress(line);
    shown_line_ = std::move(line);

    std::this_thread::sleep_for(tick);
    running_.remove_if([this](const Running& running) {
      const std::optional<RecorderEnd> end = running.recorder->poll();
      if (!end) return false;
      RerunItem& item = *running.job.item;
      item.wall = Clock::now() - running.began;
      guarded(item, [&] { settle(running.job, *end); });
      if (!item.pending()) {
        ++progress_.done;
        ++progress_.done_here;
      }
      return true;
    });
  }

  void settle(Job job, const RecorderEnd& end) {
    const std::optional<TraceReader> trace = try_open(job.files.partial);
    if (trace && is_finished(*trace)) {
      fs::rename(job.files.partial, job.files.finished);
      return compare(job);
    }
    if (interrupt_signal() != 0 || full_disk_) return;
    full_disk_ = explain_full_disk(end.message, folders_.output);
    if (full_disk_) {
      fs::remove(job.files.partial);
      return;
    }
    if (end.found_damage()) throw DamagedData(end.message);
    if (end.refused()) throw InputError(end.message);

    if (trace && trace->sealed()) fs::rename(job.files.partial, job.files.next_error());
    ++progress_.errors;
    caller_.note(fmt::format("attempt {} of {} failed: {}: {}", ++job.failures, limits_.retries + 1,
                             job.item->trace.string(), end.message));
    if (job.failures > limits_.retries) throw HostError(end.message);
    waiting_.push_back(std::move(job));
  }

  void compare(const Job& job) const {
    RerunItem& item = *job.item;
    const TraceReader recorded(item.trace);
    const TraceReader rerun(job.files.finished);
    item.regressions = find_regressions(recorded, rerun, settings_.agent.has_value());
    item.parting = find_parting(recorded, rerun);
    item.finished = true;
    if (folders_.keep) {
      item.rerun = job.files.finished;
    } else {
      fs::remove(job.files.finished);
    }
  }

  const RerunFolders& folders_;
  const RerunSettings settings_;
  const SpelledOptions spelled_;
  const BatchLimits& limits_;
  const Caller& caller_;
  const LockSet lock_;
  const Clock::time_point began_ = Clock::now();

  std::deque<Job> waiting_;
  std::list<Running> running_;  // the oldest first
  MemoryBudget budget_{limits_.memory_bytes};
  std::optional<std::string> full_disk_;  // the message
  BatchProgress progress_;
  std::string shown_line_;
};

}  // namespace

void check_apart(const RerunFolders& folders, std::string_view option) {
  if (lies_within(folders.output, folders.input) || lies_within(folders.input, folders.output)) {
    throw InputError(
        fmt::format("{}: the reruns need a folder apart from their recordings", option));
  }
}

uint64_t rerun_folder(std::vector<RerunItem>& items, const RerunFolders& folders,
                      const RerunOptions& options, const BatchLimits& limits,
                      const Caller& caller) {
  return FolderRerun(folders, options, limits, caller).run(items);
}

}  // namespace reprise
