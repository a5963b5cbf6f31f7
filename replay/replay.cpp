#include "replay/replay.h"

#include <fmt/format.h>

#include "harness/machine/backends.h"
#include "harness/machine/history/timeline.h"
#include "harness/episode/episode.h"
#include "recorder/trace/tally.h"
#include "harness/store/trace_notes.h"
#include "recorder/syscalls/block.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/writer.h"
#include "harness/machine/history/syscall_comparison.h"
#include "replay/verify/verify.h"

namespace reprise {
namespace {

// Leaves the sandbox in the middle of an exchange.
struct Diverged : std::exception {
  explicit Diverged(Divergence first) : divergence(std::move(first)) {}
  Divergence divergence;
};

void stop_at(std::optional<Divergence> divergence) {
  if (divergence) throw Diverged(std::move(*divergence));
}

// Says what two different answers to one request mean for the step.
Divergence between_replies(const Tally& so_far, const std::string& request, const Reply& recorded,
                           const Reply& replayed) {
  Tally one = so_far;
  Tally other = so_far;
  one.add(request, recorded);
  other.add(request, replayed);
  if (auto divergence = compare_results(one.command(), other.command())) return *divergence;
  if (auto divergence = compare_results(one.take_step(), other.take_step())) return *divergence;
  return {.what = "report",
          .recorded = Sha256::of(recorded.bytes).hex(),
          .replayed = Sha256::of(replayed.bytes).hex()};
}

class Replay {
 public:
  Replay(const TraceReader& trace, Timeline& timeline, TraceWriter* copy,
         std::optional<uint64_t> common_data_bytes)
      : trace_(trace),
        timeline_(timeline),
        copy_(copy),
        records_(trace.database(), "kind != 'header'"),
        record_(records_.next()),
        syscalls_([this](auto& events) { return next_block(events); }, common_data_bytes) {}

  ReplayResult run(const Caller& caller) {
    try {
      for (; record_ != nullptr; record_ = records_.next()) {
        caller.progress(fmt::format("replaying step {} of {}", steps_, trace_.step_count()));
        follow_record();
      }
      return {steps_};
    } catch (Diverged& diverged) {
      diverged.divergence.step = steps_;
      return {steps_, diverged.divergence};
    }
  }

 private:
  void follow_record() {
    switch (record_->kind) {
      case RecordKind::request:
        exchange(std::string(record_->bytes));
        break;
      case RecordKind::step:
        end_step(records_.decode(decode_step));
        break;
      case RecordKind::seal:
        if (copy_ != nullptr) copy_->seal(trace_.conclusion());
        break;
      case RecordKind::message:
      case RecordKind::model_call:
      case RecordKind::finding:
      case RecordKind::http_exchange:
        keep(record_->kind, record_->bytes);
        break;
      default:
        records_.damaged("no request comes before it");
    }
  }

  // Ends on the record of the reply.
  void exchange(const std::string& request) {
    keep(RecordKind::request, request);
    record_ = records_.next();
    const Reply replayed = timeline_.exchange(request, [&](const std::string& block) {
      stop_at(syscalls_.compare(block));
      keep(RecordKind::syscalls, block);
    });
    stop_at(syscalls_.finish_exchange());

    if (record_ == nullptr ||
        (record_->kind != RecordKind::report && record_->kind != RecordKind::panic)) {
      records_.damaged("a request has no report");
    }
    const bool panicked = record_->kind == RecordKind::panic;
    if (replayed.panicked != panicked || replayed.bytes != record_->bytes) {
      throw Diverged(between_replies(tally_, request, {record_->bytes, panicked}, replayed));
    }
    tally_.add(request, replayed);
    keep(record_->kind, record_->bytes);
  }

  bool next_block(std::vector<SyscallEvent>& events) {
    if (record_ == nullptr || record_->kind != RecordKind::syscalls) return false;
    read_block(record_->bytes, events);
    record_ = records_.next();
    return true;
  }

  void end_step(const Step& recorded) {
    const bool goes_back = recorded.kind == StepKind::rollback;
    stop_at(compare_results(recorded.result, goes_back ? roll_back(recorded) : tally_.take_step()));
    stop_at(compare_digests(recorded.state_digest, timeline_.state_digest()));
    if (!goes_back) timeline_.end_step(recorded);
    keep(RecordKind::step, record_->bytes);
    ++steps_;
  }

  // Who asked for it, which its status tells, is an input.
  StepResult roll_back(const Step& recorded) {
    const uint32_t target = recorded.parent.value_or(0);
    timeline_.roll_back(trace_.database(), target);
    tally_ = Tally(trace_.step(target).result);
    return {.ending = recorded.result.ending,
            .exit_code = recorded.result.exit_code,
            .started = tally_.command().started};
  }

  void keep(RecordKind kind, const std::string& bytes) {
    if (copy_ != nullptr) copy_->add(kind, bytes);
  }

  const TraceReader& trace_;
  Timeline& timeline_;
  TraceWriter* copy_;
  RecordCursor records_;
  const Record* record_;
  SyscallComparison syscalls_;
  Tally tally_;
  uint32_t steps_ = 0;
};

ReplayResult replay_and_copy(const TraceReader& trace, Timeline& timeline,
                             const EpisodeHeader& header, const ReplayCopy& wanted,
                             const Caller& caller) {
  const uint64_t recorded_bytes = trace.header().capture.max_data_bytes;
  const uint64_t wanted_bytes = header.capture.max_data_bytes;
  TraceWriter copy(wanted.destination, header);
  const auto common_bytes = recorded_bytes != wanted_bytes
                                ? std::optional(std::min(recorded_bytes, wanted_bytes))
                                : std::nullopt;
  ReplayResult result = Replay(trace, timeline, &copy, common_bytes).run(caller);
  if (result.divergence) return result;
  copy.keep();
  sign_trace(copy, wanted.signing_key);
  return result;
}

}  // namespace

ReplayResult replay_trace(const Store& store, const TraceReader& trace, const Caller& caller,
                          const std::optional<ReplayCopy>& copy, Checkpoints checkpoints) {
  verify_episode(trace);
  EpisodeHeader header = trace.header();
  const Backend& backend = find_backend(header.spec.backend);
  if (!backend.exact_replay) {
    throw InputError(fmt::format(
        "a trace of the back end {} is not bit-exact, so it cannot be replayed; `reprise rerun "
        "--backend tcg` makes an exact trace of the same actions",
        backend.name));
  }
  if (copy) header.capture.max_data_bytes = copy->max_data_bytes;

  if (checkpoints == Checkpoints::none &&
      Statement(trace.database(), "SELECT 1 FROM steps WHERE kind = 'rollback'").next()) {
    checkpoints = Checkpoints::temporary;
  }
  Timeline timeline(store, header, checkpoints, caller);
  timeline.start();
  note_trace(store, trace.path(), header.machine);
  if (!copy) return Replay(trace, timeline, nullptr, std::nullopt).run(caller);
  note_trace(store, copy->destination.path, header.machine);
  return replay_and_copy(trace, timeline, header, *copy, caller);
}

}  // namespace reprise
