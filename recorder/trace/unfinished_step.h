// Works out a step that has no `step` record from its `step_start`, its requests and its reports.
#pragma once

#include "recorder/trace/record.h"
#include "recorder/trace/tally.h"

namespace reprise {

class UnfinishedStep {
 public:
  UnfinishedStep(const Database& trace, uint32_t index, int64_t last_record_id = INT64_MAX);

  // Reads the records that have come since it was last called. The caller counts the syscalls.
  const Step& so_far(uint64_t syscalls);

 private:
  void add(const Record& record);

  RecordCursor records_;
  Step step_;
  Tally tally_;
  std::string request_;
  bool has_failed_ = false;
};

// Of a finished step. Throws DamagedData if it is missing.
Step read_step(const Database& trace, uint32_t index);

}  // namespace reprise
