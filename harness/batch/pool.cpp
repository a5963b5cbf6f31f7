#include "harness/batch/pool.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <deque>
#include <list>

#include "harness/batch/progress.h"
#include "harness/store/store.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// How often memory is measured, and the locks of other processes are tried.
constexpr int tick_ms = 25;

Failure death_of(int status) {
  constexpr int signal_status = 128;
  return {.message = status > signal_status
                         ? fmt::format("the worker died of signal {}", status - signal_status)
                         : fmt::format("the worker exited with status {}", status)};
}

// If a job failed because a disk of the host's is full, says so. No other attempt would do better.
// The disks are looked at too, since QEMU and Podman fail without saying why in a form to rely on.
std::optional<std::string> explain_full_disk(const Failure& failure, const fs::path& folder) {
  constexpr std::string_view cure = "Make room, and the same command resumes";
  constexpr uint64_t least_useful_bytes = 256 * kib;
  if (folder.empty()) return std::nullopt;
  for (const fs::path& place : {folder, Store::default_root()}) {
    std::error_code unknown;
    if (fs::space(place, unknown).available < least_useful_bytes) {
      return fmt::format("the disk of {} is full. {}", place.string(), cure);
    }
  }
  if (!failure.disk_full) return std::nullopt;
  return fmt::format("{}. {}", failure.message, cure);
}

class Pool {
 public:
  Pool(const Backlog& backlog, const PoolLimits& limits, const Caller& caller)
      : backlog_(backlog), limits_(limits), caller_(caller) {
    for (const Lane& lane : backlog.lanes) queues_.push_back({&lane});
  }

  PoolTally run() {
    while (!is_winding_up()) {
      admit();
      if (running_.empty() && std::ranges::all_of(queues_, &Queue::is_through)) break;
      wait_and_collect();
      relieve_memory();
    }
    if (!running_.empty() && !full_disk_ && !backlog_.folder.empty()) {
      caller_.note("winding up; the same command resumes the batch");
    }
    for (const Running& running : running_) running.worker->interrupt();
    while (!running_.empty()) wait_and_collect();
    caller_.progress("");
    if (full_disk_) throw DiskFull(*full_disk_);
    return tally_;
  }

 private:
  enum class Admission : uint8_t { started, nothing_to_start, no_room };

  struct Waiting {
    std::unique_ptr<Job> job;
    uint64_t failures = 0;
  };

  struct Queue {
    const Lane* lane;
    std::list<Waiting> waiting;  // taken from the lane, and neither running nor settled
    bool exhausted = false;

    bool is_through() const { return exhausted && waiting.empty(); }
  };

  struct Running : Waiting {
    Queue* queue;
    std::shared_ptr<const LockSet> locks;
    std::unique_ptr<Worker> worker;
    bool given_up = false;
  };

  bool is_winding_up() const { return caller_.cancellation.is_cancelled() || full_disk_; }

  // The lanes take turns. A job that lacks memory keeps the turn, or small ones would starve it.
  void admit() {
    size_t idle_lanes = 0;
    while (running_.size() < limits_.jobs && idle_lanes < queues_.size()) {
      const Admission admission = admit_from(queues_[turn_]);
      if (admission == Admission::no_room) return;
      idle_lanes = admission == Admission::started ? 0 : idle_lanes + 1;
      turn_ = (turn_ + 1) % queues_.size();
    }
  }

  Admission admit_from(Queue& queue) {
    for (auto next = queue.waiting.begin(); !is_winding_up();) {
      if (next == queue.waiting.end()) {
        std::unique_ptr<Job> job = (*queue.lane)();
        queue.exhausted = !job;
        if (!job) break;
        next = queue.waiting.insert(next, {std::move(job)});
      }
      Claim claim = next->job->claim();
      if (claim.kind == Claim::Kind::lane_is_full) break;
      if (claim.kind == Claim::Kind::taken_elsewhere) {
        ++next;
      } else if (claim.kind == Claim::Kind::needless) {
        passed_over_ += next->job->items;
        next = queue.waiting.erase(next);
      } else if (!has_room_for(*next->job)) {
        return Admission::no_room;
      } else {
        auto worker = std::make_unique<Worker>(next->job->assign(), claim.locks.get());
        running_.push_back({std::move(*next), &queue, std::move(claim.locks), std::move(worker)});
        tally_.most_at_once = std::max<uint64_t>(tally_.most_at_once, running_.size());
        queue.waiting.erase(next);
        return Admission::started;
      }
    }
    return Admission::nothing_to_start;
  }

  // A job with more CPUs than there are cores runs alone.
  bool has_room_for(const Job& job) const {
    uint64_t cores = job.cores;
    for (const Running& running : running_) cores += running.job->cores;
    return (running_.empty() || cores <= limits_.jobs) && budget_.admits(job.need, memory_state());
  }

  MemoryState memory_state() const {
    MemoryState state{.available_bytes = available_memory_bytes()};
    for (const Running& running : running_) {
      state.running.push_back({running.job->need, running.worker->held_bytes()});
    }
    return state;
  }

  // The youngest job has the least work to lose.
  void relieve_memory() {
    const MemoryState state = memory_state();
    budget_.observe(state);
    if (!budget_.is_short(state)) return;
    running_.back().given_up = true;
    running_.back().worker->stop();
    wait_and_collect();
  }

  void wait_and_collect() {
    show_progress();
    std::vector<pollfd> answers;
    answers.reserve(running_.size());
    for (const Running& running : running_)
      answers.push_back({running.worker->descriptor(), POLLIN});
    ::poll(answers.data(), answers.size(), tick_ms);

    for (auto running = running_.begin(); running != running_.end();) {
      for (WorkerMessage& message : running->worker->receive()) {
        running->job->hear(std::move(message));
      }
      const std::optional<int> status = running->worker->status();
      if (status) settle(*running, *status);
      running = status ? running_.erase(running) : std::next(running);
    }
  }

  void settle(Running& running, int status) {
    Job& job = *running.job;
    const std::optional<Failure> failure = job.collect(death_of(status));
    if (!failure) {
      done_here_ += job.items;
    } else if (is_winding_up()) {
      return;
    } else if (running.given_up) {
      // That is no failure of the job's.
      caller_.note(fmt::format("memory is short, so {} will run again later", job.name));
      ++tally_.given_up;
      halve_company(job.need, running_.size() - 1);
      queue_again(running);
    } else {
      retry_or_fail(running, *failure);
    }
  }

  void retry_or_fail(Running& running, Failure failure) {
    Job& job = *running.job;
    full_disk_ = explain_full_disk(failure, backlog_.folder);
    failure.disk_full = full_disk_.has_value();
    job.clear_up(failure);
    if (full_disk_) return;
    if (failure.status == ExitStatus::host_failed) {
      ++tally_.harness_errors;
      caller_.note(fmt::format("attempt {} of {} failed: {}: {}", ++running.failures,
                               limits_.retries + 1, job.name, failure.message));
      if (running.failures <= limits_.retries) return queue_again(running);
    }
    job.fail(failure);
    running.failures = 0;
    if (job.has_items_left()) return queue_again(running);
    done_here_ += job.items;
  }

  static void queue_again(Running& running) {
    running.queue->waiting.push_back({std::move(running.job), running.failures});
  }

  void show_progress() {
    std::string line =
        progress_line({.total = backlog_.total,
                       .done = done_here_ + std::max(passed_over_, backlog_.done),
                       .done_here = done_here_,
                       .running = running_.size(),
                       .errors = tally_.harness_errors,
                       .elapsed = std::chrono::ceil<std::chrono::seconds>(Clock::now() - began_)});
    if (line != shown_line_) caller_.progress(line);
    shown_line_ = std::move(line);
  }

  const Backlog& backlog_;
  const PoolLimits& limits_;
  const Caller& caller_;
  const Clock::time_point began_ = Clock::now();

  std::deque<Queue> queues_;
  size_t turn_ = 0;
  std::list<Running> running_;  // the oldest first
  MemoryBudget budget_{limits_.memory_bytes};
  std::optional<std::string> full_disk_;  // the message
  PoolTally tally_;
  uint64_t done_here_ = 0;
  uint64_t passed_over_ = 0;
  std::string shown_line_;
};

}  // namespace

Lane lane_of(std::vector<std::unique_ptr<Job>> jobs) {
  auto shared = std::make_shared<decltype(jobs)>(std::move(jobs));
  return [shared, next = size_t{0}]() mutable {
    return next < shared->size() ? std::move((*shared)[next++]) : nullptr;
  };
}

PoolTally run_pool(const Backlog& backlog, const PoolLimits& limits, const Caller& caller) {
  return Pool(backlog, limits, caller).run();
}

}  // namespace reprise
