// Where the records of new steps go.
#pragma once

#include "recorder/trace/record.h"

namespace reprise {

struct Step;

class TraceSink {
 public:
  virtual ~TraceSink() = default;

  // Says what the step in progress is, before its first request: all but its result. If it takes
  // long or never ends, the trace then holds it as far as it has come.
  virtual void begin_step(const Step& /*step*/) {}

  virtual void add(RecordKind kind, const std::string& bytes) = 0;

  // Which is also the index of the step in progress.
  virtual uint32_t step_count() const = 0;
  virtual uint64_t syscalls_in_step() const = 0;

  // The trace so far, or null if nothing is kept.
  virtual const Database* database() const = 0;
};

// For steps that are taken only for their results. They count no syscalls.
class DiscardingSink final : public TraceSink {
 public:
  explicit DiscardingSink(uint32_t step_count) : step_count_(step_count) {}

  void add(RecordKind kind, const std::string& /*bytes*/) override {
    if (kind == RecordKind::step) ++step_count_;
  }
  uint32_t step_count() const override { return step_count_; }
  uint64_t syscalls_in_step() const override { return 0; }
  const Database* database() const override { return nullptr; }

 private:
  uint32_t step_count_;
};

}  // namespace reprise
