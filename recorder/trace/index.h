// Fills a trace's look-up tables from its records. Nothing else writes to them, so `verify` can
// make them again and compare.
#pragma once

#include <vector>

#include "recorder/codec/compression.h"
#include "recorder/trace/process_index.h"
#include "recorder/trace/record.h"

namespace reprise {

class Index {
 public:
  explicit Index(const Database& database);

  // Takes the records in their order. Throws DamagedData if they contradict each other.
  void add(uint32_t step, RecordKind kind, const std::string& bytes);

  // Since the last record of a step.
  uint64_t syscalls_in_step() const { return next_call_ - first_call_of_step_; }

 private:
  void add_header(const EpisodeHeader& header);
  void add_syscalls(uint32_t step, const std::string& block);
  void end_step(uint32_t step, const Step& finished);
  void add_step(const Step& step);
  void add_message(uint32_t step, const Message& message);
  void add_model_call(uint32_t step, const ModelCall& call);
  void add_finding(uint32_t step, const Finding& finding);
  void add_conclusion(const Conclusion& end);

  const Database& database_;
  Statement insert_late_return_;
  Statement insert_step_;
  Statement insert_change_;
  ProcessIndex processes_;
  Compressor compressor_;
  std::vector<SyscallEvent> events_;
  uint64_t next_call_ = 0;
  uint64_t first_call_of_step_ = 0;
};

}  // namespace reprise
