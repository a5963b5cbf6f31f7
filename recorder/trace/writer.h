// Writes a trace. Whenever the process dies, the file holds whole steps and nothing else.
#pragma once

#include "recorder/trace/destination.h"
#include "recorder/trace/index.h"
#include "recorder/trace/sink.h"

namespace reprise {

class TraceWriter final : public TraceSink {
 public:
  TraceWriter(const TraceDestination& destination, const EpisodeHeader& header);

  // All records from a step's first request to its Step are one transaction. Between steps, each
  // record is one.
  void add(RecordKind kind, const std::string& bytes) override;

  // Until this or `seal` is called, the end of the writer removes the trace, and brings back the
  // file that it replaced.
  void keep() { file_.keep(); }

  // Drops a step that was not finished, and closes the chain. It works on a full disk too.
  void seal(const Conclusion& conclusion);

  // The head of the chain through all that has been committed.
  const Sha256& chain() const { return committed_.chain; }

  // After the last record.
  void add_signature(const std::string& armored);

  uint32_t step_count() const override { return end_.step_count; }
  uint64_t syscalls_in_step() const override { return index_.syscalls_in_step(); }
  const Database* database() const override { return &database_; }

 private:
  struct Position {
    int64_t record_count = 0;
    uint32_t step_count = 0;
    Sha256 chain;
  };

  bool in_transaction() const;

  TraceFile file_;
  Descriptor room_for_seal_;
  Database database_;
  Statement insert_;
  Index index_;
  Compressor compressor_;
  Position end_;
  Position committed_;
  bool step_open_ = false;
};

}  // namespace reprise
