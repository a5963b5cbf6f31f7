#include "replay/verify/verify.h"

#include "recorder/trace/http_codec.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/record.h"
#include "recorder/trace/verify.h"
#include "replay/verify/conversation_check.h"
#include "replay/verify/seal_check.h"
#include "replay/verify/step_check.h"

namespace reprise {
namespace {

// Hands each record to the checks that need it.
class EpisodeCheck {
 public:
  explicit EpisodeCheck(const TraceReader& trace) : header_(trace.header()), conversation_(trace) {}

  void add(const Record& record) {
    switch (record.kind) {
      case RecordKind::request:
        return gatherer_.add_request(record.bytes);
      case RecordKind::report:
      case RecordKind::panic:
        return gatherer_.add_reply({record.bytes, record.kind == RecordKind::panic});
      case RecordKind::finding:
        return gatherer_.add(decode_finding(record.bytes));
      case RecordKind::http_exchange:
        return gatherer_.add(decode_http_exchange(record.bytes));
      case RecordKind::message:
        return conversation_.add(record.step, decode_message(record.bytes));
      case RecordKind::model_call:
        return conversation_.add(record.step, decode_model_call(record.bytes));
      case RecordKind::step:
        return end_step(decode_step(record.bytes));
      case RecordKind::seal:
        return end_episode(decode_conclusion(record.bytes));
      case RecordKind::header:
      case RecordKind::syscalls:
        return;
    }
  }

 private:
  void end_step(const Step& step) {
    if (last_.verified) throw DamagedData("a step follows the verifier's");
    StepEvidence evidence = gatherer_.end_step(step);
    check_step(header_, step, evidence, last_.evidence.gravest);
    conversation_.add(step);
    last_ = {.verified = step.kind == StepKind::verifier,
             .inherited = is_inherited(header_, step.index),
             .evidence = std::move(evidence)};
  }

  void end_episode(const Conclusion& conclusion) {
    last_.found_tampering = gatherer_.found_tampering();
    check_seal(header_, conclusion, last_);
    conversation_.end(conclusion);
  }

  const EpisodeHeader& header_;
  EvidenceGatherer gatherer_;
  ConversationCheck conversation_;
  LastStep last_;
};

}  // namespace

void verify_episode(const TraceReader& trace) {
  verify_trace(trace);
  EpisodeCheck check(trace);
  RecordCursor records(trace.database(), "kind NOT IN ('header', 'syscalls')");
  while (const Record* record = records.next()) {
    records.decode([&](const std::string& /*bytes*/) { check.add(*record); });
  }
}

}  // namespace reprise
