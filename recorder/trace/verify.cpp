#include "recorder/trace/verify.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "recorder/trace/format.h"
#include "recorder/trace/index.h"

namespace reprise {
namespace {

void check_pages(const Database& database) {
  Statement faults(database, "PRAGMA integrity_check(1)");
  if (faults.next() && faults.bytes(0) != "ok") {
    throw DamagedData(fmt::format("{} is damaged: {}", database.name(), faults.bytes(0)));
  }
}

// Checks the records' order and chain, and gives each record to the index.
class RecordCheck {
 public:
  RecordCheck(const Database& database, Index& index) : records_(database), index_(index) {}

  // Goes on from where it last stopped.
  void read_to_end() {
    for (; const Record* record = records_.next(); ++id_) {
      if (records_.id() != id_) records_.damaged(fmt::format("record {} is missing", id_));
      chain_ = extend_chain(chain_, record->step, record->kind, record->bytes);
      if (records_.chain() != chain_.view()) records_.damaged("the hash chain breaks there");
      if (sealed_ || record->step != steps_ || (record->kind == RecordKind::header) != (id_ == 0)) {
        records_.damaged("it is out of order");
      }
      records_.decode(
          [&](const std::string& bytes) { index_.add(record->step, record->kind, bytes); });
      if (record->kind == RecordKind::step) ++steps_;
      sealed_ = record->kind == RecordKind::seal;
    }
  }

 private:
  RecordCursor records_;
  Index& index_;
  int64_t id_ = 0;
  Sha256 chain_;
  uint32_t steps_ = 0;
  bool sealed_ = false;
};

// The bytes of a frame depend on zstd's version, so frames are compared by their content.
bool same_frames(std::string_view stored, std::string_view derived) {
  try {
    return decompress(stored, max_record_bytes) == decompress(derived, max_record_bytes);
  } catch (const DamagedData&) {
    return false;
  }
}

bool same_value(const Statement& stored, const Statement& derived, int column) {
  if (sqlite3_column_type(stored.handle(), column) !=
      sqlite3_column_type(derived.handle(), column)) {
    return false;
  }
  const bool is_frame = sqlite3_column_name(derived.handle(), column) == std::string_view("data");
  return stored.bytes(column) == derived.bytes(column) ||
         (is_frame && same_frames(stored.bytes(column), derived.bytes(column)));
}

// An older format lacks the last columns.
bool same_rows(Statement& stored, Statement& derived) {
  while (derived.next()) {
    if (!stored.next()) return false;
    for (int column = 0; column < sqlite3_column_count(stored.handle()); ++column) {
      if (!same_value(stored, derived, column)) return false;
    }
  }
  return !stored.next();
}

void check_tables(const Database& database, const Database& rebuilt) {
  Statement tables(database,
                   "SELECT name FROM main.sqlite_schema WHERE type = 'table' AND "
                   "name NOT IN ('records', 'prefixes', 'signature')");
  while (tables.next()) {
    const std::string_view name = tables.bytes(0);
    const std::string query = fmt::format("SELECT * FROM main.{} ORDER BY rowid", name);
    Statement stored(database, query);
    Statement derived(rebuilt, query);
    if (!same_rows(stored, derived)) {
      throw DamagedData(fmt::format("{} is damaged: the table {} does not say what the records do",
                                    database.name(), name));
    }
  }
}

}  // namespace

void verify_trace(const TraceReader& trace) {
  check_pages(trace.database());
  const Database rebuilt("", SQLITE_OPEN_READWRITE);
  rebuilt.execute("BEGIN");
  create_trace_schema(rebuilt);
  Index index(rebuilt, trace.database());
  RecordCheck records(trace.database(), index);
  records.read_to_end();
  // A recorder waits while this query is open, so the tables cannot get ahead of the records.
  Statement lock(trace.database(), "SELECT 1 FROM records");
  lock.next();
  records.read_to_end();
  if (index.is_step_open() && !index.has_step_start()) {
    throw DamagedData(trace.path().string() + " is damaged: its last step has no start and no end");
  }
  index.update_unfinished_step();
  check_tables(trace.database(), rebuilt);
}

}  // namespace reprise
