// A `reprise` of its own that does a part of a command's work, so that no crash or leak reaches
// the command. It gets its orders as data over one descriptor, and answers over another.
#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <variant>

#include "harness/batch/failure.h"
#include "harness/batch/locks.h"
#include "harness/host/caller.h"
#include "harness/host/process.h"

namespace reprise {

// The first argument of a worker. It is no command for people.
inline constexpr std::string_view worker_argument = "internal-worker";

// It travels as CBOR, so its strings may hold any bytes.
using WorkData = nlohmann::ordered_json;

// Something that a worker can do. tools/commands/worker.cpp lists them all.
struct Work {
  std::string_view name;
  WorkData (*perform)(const WorkData& order, const Caller& caller);
};

// What came of one order.
struct WorkReply {
  WorkData result;  // null after a failure
  std::optional<Failure> failure;
  std::chrono::duration<double> wall{};
};

// Carries out an order in this process. Throws Interrupted, and nothing else.
WorkReply carry_out(const Work& work, const WorkData& order, const Caller& caller);

// A note for the user, or the reply to the next order.
using WorkerMessage = std::variant<std::string, WorkReply>;

struct Assignment {
  const Work* work = nullptr;
  WorkData orders;  // an array
  // Takes the worker's notes and its standard error, and is kept unless it stays empty. Without
  // one, the notes come as messages.
  std::optional<std::filesystem::path> log;
};

// The process dies with the thread that made this object.
class Worker {
 public:
  // It shares the locks, if there are any, so they last until it is gone.
  Worker(const Assignment& assignment, const LockSet* locks);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  // Is readable when there is something for `receive`.
  int descriptor() const { return answers_.get(); }

  // The messages that have come since the last call. It does not wait for any.
  std::vector<WorkerMessage> receive();

  // Once `receive` has seen the end: the exit status, or 128 plus the signal.
  std::optional<int> status() const { return status_; }

  // Asks it to wind up.
  void interrupt() const;

  // Ends it soon, by force if need be, and waits until it is gone.
  void stop() noexcept;

  // With its machine and its agent, as of a moment ago.
  uint64_t held_bytes();

 private:
  std::optional<std::filesystem::path> log_;
  std::unique_ptr<Process> process_;
  Descriptor answers_;
  std::string unread_;  // the start of a message
  std::optional<int> status_;
  uint64_t held_bytes_ = 0;
  std::chrono::steady_clock::time_point measured_at_;
};

// The worker's side. It must read its assignment before it opens any descriptor.
WorkData read_assignment();
void do_assignment(const WorkData& assignment, std::span<const Work* const> works, Caller caller);

void remove_if_empty(const std::filesystem::path& log);

}  // namespace reprise
