// Runs jobs in workers, as many at once as the host has room for. Every command that takes many
// traces or tasks goes through this.
#pragma once

#include <functional>
#include <memory>

#include "harness/batch/capacity.h"
#include "harness/batch/memory_budget.h"
#include "harness/batch/worker.h"

namespace reprise {

// Whether a job can start now.
struct Claim {
  enum class Kind : uint8_t {
    granted,
    needless,         // it is done already, or never can be
    taken_elsewhere,  // another process is at it: try the lane's next, and this one later
    lane_is_full,
  };

  Kind kind = Kind::granted;
  std::shared_ptr<const LockSet> locks;  // are held until the worker is gone
};

// What one worker does. A job may take several attempts.
class Job {
 public:
  virtual ~Job() = default;

  // For each attempt, the pool calls these in this order.
  virtual Claim claim() { return {}; }
  virtual Assignment assign() = 0;
  virtual void hear(WorkerMessage message) = 0;
  // The worker has ended. None if the job is done; else why not, which is `death` if the worker
  // has not said.
  virtual std::optional<Failure> collect(const Failure& death) = 0;
  // After a failure that no interrupt caused. Only a failure of the host is tried again.
  virtual void clear_up(const Failure&) {}
  // There will be no further attempt at what failed.
  virtual void fail(const Failure& failure) = 0;
  // After `fail`: whether it has other items still to do, for which it is queued again.
  virtual bool has_items_left() const { return false; }

  std::string name;  // for notes
  MemoryNeed need;
  uint64_t cores = 1;
  uint64_t items = 1;  // that it counts for in the line of progress
};

// Gives its next job, or null from the end on. So there may be any number of jobs.
using Lane = std::function<std::unique_ptr<Job>()>;

Lane lane_of(std::vector<std::unique_ptr<Job>> jobs);

struct Backlog {
  std::vector<Lane> lanes;       // they take turns
  uint64_t total = 0;            // of items, with those that are done
  uint64_t done = 0;             // before the pool began
  std::filesystem::path folder;  // where the jobs write, if the same command resumes them
};

struct PoolTally {
  uint64_t harness_errors = 0;  // attempts, also those that a retry made good
  uint64_t given_up = 0;        // attempts, for lack of memory
  uint64_t most_at_once = 0;
};

// Once the caller cancels, it returns when the running jobs have wound up. If a disk is full, it
// winds them up and throws DiskFull. It starts no thread, since a worker dies with the thread that
// started it.
PoolTally run_pool(const Backlog& backlog, const PoolLimits& limits, const Caller& caller);

}  // namespace reprise
