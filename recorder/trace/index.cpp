#include "recorder/trace/index.h"

#include "recorder/codec/date.h"
#include "recorder/syscalls/block.h"
#include "recorder/trace/model_codec.h"

namespace reprise {
namespace {

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

// After a rollback, a call that was under way returns a second time.
Index::Index(const Database& database)
    : database_(database),
      insert_late_return_(database, "INSERT OR REPLACE INTO late_returns VALUES (?, ?)"),
      insert_step_(database,
                   "INSERT INTO steps VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"),
      insert_change_(database, "INSERT INTO file_changes VALUES (?, ?, ?, ?, ?, ?)"),
      processes_(database) {}

void Index::add(uint32_t step, RecordKind kind, const std::string& bytes) {
  switch (kind) {
    case RecordKind::header:
      return add_header(decode_header(bytes));
    case RecordKind::syscalls:
      return add_syscalls(step, bytes);
    case RecordKind::step:
      return end_step(step, decode_step(bytes));
    case RecordKind::message:
      return add_message(step, decode_message(bytes));
    case RecordKind::model_call:
      return add_model_call(step, decode_model_call(bytes));
    case RecordKind::finding:
      return add_finding(step, decode_finding(bytes));
    case RecordKind::seal:
      return add_conclusion(decode_conclusion(bytes));
    case RecordKind::request:
    case RecordKind::report:
    case RecordKind::panic:
    case RecordKind::http_exchange:
      return;
  }
}

void Index::end_step(uint32_t step, const Step& finished) {
  if (finished.index != step || finished.syscalls != syscalls_in_step()) {
    throw DamagedData("the step's index or count of syscalls is wrong");
  }
  const bool goes_back = finished.kind == StepKind::rollback;
  if (step > 0 && (goes_back ? finished.parent >= step : finished.parent != step - 1)) {
    throw DamagedData("the step's parent is wrong");
  }
  add_step(finished);
  goes_back ? processes_.roll_back(finished.parent.value_or(0)) : processes_.end_step();
}

void Index::add_message(uint32_t step, const Message& message) {
  Statement(database_, "INSERT INTO messages VALUES (?, ?, ?)")
      .with(step, name_of(message.role), message.text)
      .run();
}

void Index::add_model_call(uint32_t step, const ModelCall& call) {
  Statement(database_, "INSERT INTO model_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .with(step, call.api, call.model, call.status, call.input_tokens, call.output_tokens,
            call.wall.count(), call.cached_tokens, call.cache_write_tokens)
      .run();
}

void Index::add_finding(uint32_t step, const Finding& finding) {
  Statement(database_, "INSERT INTO findings VALUES (?, ?, ?, ?)")
      .with(step, finding.rule, finding.message, name_of(finding.effect))
      .run();
}

void Index::add_conclusion(const Conclusion& end) {
  Statement(database_, "UPDATE episode SET outcome = ?, reward = ?, end_reason = ?, error = ?")
      .with(name_of(end.outcome), end.reward, unless_empty(end.end_reason), unless_empty(end.error))
      .run();
}

void Index::add_header(const EpisodeHeader& header) {
  Statement(database_, "INSERT INTO episode VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)")
      .with(unless_empty(header.task.name), unless_empty(header.task.instruction), header.spec.agent,
            header.spec.backend, header.spec.seed, format_date(header.spec.date), header.provenance.image_name,
            io_name(header.capture), name_of(Outcome::interrupted))
      .run();
}

void Index::add_syscalls(uint32_t step, const std::string& block) {
  const uint64_t first_call_of_block = next_call_;
  read_block(block, events_);
  for (const SyscallEvent& event : events_) {
    if (begins_call(event.kind) && event.call != next_call_++) {
      throw DamagedData("a syscall is missing");
    }
    if (event.kind == EventKind::exit && event.call < first_call_of_block) {
      BlockBuilder single(event.call + 1);
      single.add(event);
      insert_late_return_.with(event.call, Blob{compressor_.compress(single.finish())}).run();
    }
    processes_.add(step, event);
  }
}

void Index::add_step(const Step& step) {
  const Action& action = step.action;
  const StepResult& result = step.result;
  insert_step_
      .with(step.index, step.parent, name_of(step.kind), name_of(action.tool), result.exit_code,
            name_of(result.ending), result.ending == Ending::timed_out, result.out.size_bytes,
            result.err.size_bytes, result.out.truncated() || result.err.truncated(), step.syscalls,
            result.started.count, result.duration.count, result.cpu.count, step.wall.count(),
            step.state_digest ? std::optional(step.state_digest->hex()) : std::nullopt,
            unless_empty(action.path), unless_empty(action.intent),
            action.tool == Tool::exec ? std::optional<std::string_view>(action.command)
                                      : std::nullopt,
            result.err.kept, result.out.kept)
      .run();
  for (const FileChange& file : result.changes) {
    insert_change_
        .with(step.index, file.path, name_of(file.change), file_type_name(file.mode),
              file.mode & ALLPERMS, file.size_bytes)
        .run();
  }
  first_call_of_step_ = next_call_;
}

}  // namespace reprise
