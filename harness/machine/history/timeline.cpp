#include "harness/machine/history/timeline.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "harness/machine/backends.h"
#include "harness/machine/history/checkpoint_file.h"
#include "harness/host/cancellation.h"
#include "harness/store/entries.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/record.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// A key names a state with the way to it, since calls that are under way carry their numbers. It
// leaves out all else of a trace, so a fork or a rerun finds the checkpoints of its origin.
Sha256 first_key(const EpisodeHeader& header) {
  const EpisodeHeader machine{
      .backend = header.spec.backend, .machine = header.machine, .capture = header.capture};
  return Sha256Hasher().add(checkpoint_format).add(encode(machine)).finish();
}

// Without a digest, the step's times on both clocks tell it from any other.
Sha256 next_key(const Sha256& parent, uint64_t first_call, const std::optional<Sha256>& digest,
                GuestNs started, int64_t wall_ns) {
  return Sha256Hasher()
      .add(parent.view())
      .add_field(std::to_string(first_call))
      .add(digest.value_or(Sha256::of(fmt::format("{} {}", started.count, wall_ns))).view())
      .finish();
}

}  // namespace

struct Timeline::Point {
  uint32_t step = 0;
  uint64_t first_call = 0;
  std::optional<Sha256> digest;
  GuestNs started;
  int64_t wall_ns = 0;
  Sha256 key;
};

Timeline::Timeline(const Store& store, const EpisodeHeader& header, Checkpoints checkpoints,
                   const Caller& caller)
    : store_(store),
      header_(header),
      notify_(caller),
      first_key_(first_key(header)),
      exact_(find_backend(header.spec.backend).exact_replay),
      folder_(store.root() /
              (exact_ ? "checkpoints" : lasting_checkpoints_entry(header.machine.snapshot))),
      // Someone else's store can only be read.
      checkpoints_(::access(store.root().c_str(), W_OK) == 0 ? checkpoints : Checkpoints::none) {
  if (!exact_) hold_entry(store.root(), lasting_checkpoints_entry(header.machine.snapshot));
}

void Timeline::start() {
  sandbox_.reset();
  sandbox_ = find_backend(header_.spec.backend).start(store_, header_, nullptr, caller_);
  key_ = first_key_;
  at_key_ = true;
  base_ = {};
}

Reply Timeline::exchange(std::string_view request, const Sandbox::SyscallSink& sink) {
  at_key_ = false;
  return sandbox_->exchange(request, sink);
}

void Timeline::end_step(const Step& step) {
  key_ = next_key(key_, next_call_, step.state_digest, step.result.started, step.wall.count());
  next_call_ += step.syscalls;
  // A step of a forged trace may have executed nothing, and only an exchange can be followed by a
  // save.
  if (!std::exchange(at_key_, true) && step.result.ending != Ending::panicked) save();
}

void Timeline::go_to(const Database& trace, uint32_t step) {
  const std::vector<Point> path = path_to(trace, step);
  for (size_t index = start_nearest(path); index < path.size(); ++index) {
    caller_.progress(fmt::format("going to step {}: executing step {}", step, path[index].step));
    execute(trace, path[index]);
  }
  caller_.progress("");
  Statement calls(trace, "SELECT total(syscalls) FROM steps WHERE step <= ?");
  calls.with(step).next();
  next_call_ = calls.integer(0);
  sandbox_->number_calls_from(next_call_);
}

void Timeline::roll_back(const Database& trace, uint32_t step) {
  const uint64_t next_call = next_call_;
  go_to(trace, step);
  next_call_ = next_call;
  sandbox_->number_calls_from(next_call_);
}

// From the set-up on, without the rollbacks and what they abandoned.
std::vector<Timeline::Point> Timeline::path_to(const Database& trace, uint32_t step) const {
  std::vector<Point> points;
  std::vector<std::optional<uint32_t>> targets;  // of the rollbacks
  Statement rows(
      trace,
      "SELECT kind = 'rollback', parent, syscalls, state_digest, started_ns, wall_ns FROM steps"
      " WHERE step <= ? ORDER BY step");
  rows.with(step);
  for (uint64_t calls = 0; rows.next(); calls += rows.integer(2)) {
    const auto index = static_cast<uint32_t>(points.size());
    const bool goes_back = rows.integer(0) != 0 && static_cast<uint64_t>(rows.integer(1)) < index;
    targets.push_back(goes_back ? std::optional<uint32_t>(rows.integer(1)) : std::nullopt);
    points.push_back({index,
                      calls,
                      Sha256::from_hex(rows.bytes(3)),
                      {static_cast<uint64_t>(rows.integer(4))},
                      rows.integer(5)});
  }
  if (points.size() != step + 1) throw DamagedData(trace.name() + " is damaged: a step is missing");

  std::vector<Point> path;
  for (int64_t index = step; index >= 0; index = targets[index] ? *targets[index] : index - 1) {
    if (!targets[index]) path.push_back(points[index]);
  }
  std::ranges::reverse(path);
  Sha256 key = first_key_;
  for (Point& point : path)
    point.key = key = next_key(key, point.first_call, point.digest, point.started, point.wall_ns);
  return path;
}

// Returns how many points of the path lie behind the machine.
size_t Timeline::start_nearest(const std::vector<Point>& path) {
  for (size_t count = path.size(); count > 0; --count) {
    const Point& point = path[count - 1];
    if ((at_key_ && key_ == point.key) || (find(point.key) && restore(point))) return count;
    if (exact_) continue;
    throw InputError(fmt::format(
        "step {} has no checkpoint, and the back end {} cannot execute it again exactly. Record "
        "with --checkpoints, or use `reprise rerun --backend tcg`",
        point.step, header_.spec.backend));
  }
  start();
  return 0;
}

// A checkpoint that does not give its state is deleted, if it can be made again.
bool Timeline::restore(const Point& point) {
  try {
    const SavedMachine saved =
        read_checkpoint(point.key, [this](const Sha256& key) { return find(key); });
    at_key_ = false;
    sandbox_.reset();
    sandbox_ = find_backend(header_.spec.backend).start(store_, header_, &saved, caller_);
    if (sandbox_->state_digest() != point.digest) throw DamagedData("it has another digest");
    key_ = base_ = point.key;
    return at_key_ = true;
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (!exact_) throw;
    caller_.note(fmt::format("the checkpoint of step {} is dropped: {}", point.step, error.what()));
    if (const auto path = find(point.key)) ::unlink(path->c_str());
    return false;
  }
}

void Timeline::execute(const Database& trace, const Point& point) {
  sandbox_->number_calls_from(point.first_call);
  RecordCursor requests(trace, fmt::format("step = {} AND kind = 'request'", point.step));
  while (const Record* request = requests.next()) {
    if (interrupt_signal() != 0) throw Interrupted();
    if (exchange(request->bytes, [](const std::string& /*block*/) {}).panicked) break;
  }
  if (at_key_ || sandbox_->state_digest() != point.digest) {
    throw StateNotReached(fmt::format(
        "{}: executing step {} again gave another state; `reprise replay` shows how it differs",
        trace.name(), point.step));
  }
  key_ = point.key;
  at_key_ = true;
  save();
}

void Timeline::save() {
  if (checkpoints_ == Checkpoints::none || find(key_)) return;
  if (!scratch_) scratch_.emplace(store_.root() / "scratch");
  const fs::path draft = scratch_->path() / "draft";
  CheckpointWriter writer(draft, base_);
  const std::optional<std::string> state = sandbox_->save(
      [&](uint64_t number, std::string_view page) { writer.add_page(number, page); });
  if (!state) return;

  const fs::path folder = checkpoints_ == Checkpoints::kept ? folder_ : scratch_->path();
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (writer.finish(*state) && ::rename(draft.c_str(), (folder / key_.hex()).c_str()) == 0) {
    base_ = key_;
    return;
  }
  // The next would lack this one's pages.
  checkpoints_ = Checkpoints::none;
  fs::remove(draft);
  caller_.note("a checkpoint cannot be written to the store, so no more are made");
}

// It counts as a use.
std::optional<fs::path> Timeline::find(const Sha256& key) const {
  if (scratch_ && fs::exists(scratch_->path() / key.hex())) return scratch_->path() / key.hex();
  fs::path kept = folder_ / key.hex();
  ::utimensat(AT_FDCWD, kept.c_str(), nullptr, 0);
  return fs::exists(kept) ? std::optional(std::move(kept)) : std::nullopt;
}

}  // namespace reprise
