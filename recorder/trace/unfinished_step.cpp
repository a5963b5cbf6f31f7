#include "recorder/trace/unfinished_step.h"

#include <fmt/format.h>

#include "recorder/trace/model_codec.h"

namespace reprise {

// The plus keeps SQLite from using the index, with which it would sort the step for each record.
UnfinishedStep::UnfinishedStep(const Database& trace, uint32_t index, int64_t last_record_id)
    : records_(trace, fmt::format("id <= {} AND +kind IN ('request', 'report', 'panic', "
                                  "'step_start')",
                                  last_record_id)),
      tally_(index > 0 ? read_step(trace, index - 1).result : StepResult{}) {
  Statement first(trace, "SELECT min(id) FROM records WHERE step = ? AND kind = 'request'");
  first.with(index).next();
  records_.skip_to(first.integer(0));
}

const Step& UnfinishedStep::so_far(uint64_t syscalls) {
  while (const Record* record = records_.next()) {
    records_.decode([&](const std::string& /*bytes*/) { add(*record); });
  }
  step_.result = tally_.so_far();
  step_.syscalls = syscalls;
  return step_;
}

void UnfinishedStep::add(const Record& record) {
  if (record.kind == RecordKind::step_start) {
    step_ = decode_step(record.bytes);
    if (step_.index != record.step || step_.state_digest) throw DamagedData("it is not a start");
    return;
  }
  if (has_failed_) throw DamagedData("the step goes on after the guest's daemon has failed");
  if (record.kind == RecordKind::request) {
    request_ = record.bytes;
    return;
  }
  try {
    tally_.add(request_, {record.bytes, record.kind == RecordKind::panic});
  } catch (const std::runtime_error&) {
    // A report of a failure, or one that makes no sense, is why the step never ended.
    has_failed_ = true;
  }
}

Step read_step(const Database& trace, uint32_t index) {
  RecordCursor records(trace, fmt::format("step = {} AND kind = 'step'", index));
  if (records.next() == nullptr) {
    throw DamagedData(fmt::format("{} is damaged: step {} is missing", trace.name(), index));
  }
  return records.decode(decode_step);
}

}  // namespace reprise
