#include "recorder/trace/writer.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "recorder/trace/format.h"
#include "recorder/trace/model_codec.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr off_t seal_room_bytes = 128 * kib;

// A file without a name, so that it goes with the process. Not every file system has those.
Descriptor reserve_room(const fs::path& folder) {
  Descriptor file(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (file) ::fallocate(file.get(), 0, 0, seal_room_bytes);
  return file;
}

// Not WAL, which does not work in shared folders. Without syncs a step still survives the death of
// the process; the seal is synced, so a finished episode also survives the host's. Pages of an open
// step stay in memory up to 16 MiB, since writing them locks readers out until the step ends.
Database create_database(const fs::path& path) {
  Database database(path, SQLITE_OPEN_READWRITE);
  database.execute(
      "PRAGMA synchronous = OFF; PRAGMA cache_size = -512; PRAGMA cache_spill = -16384; BEGIN");
  create_trace_schema(database);
  return database;
}

}  // namespace

TraceWriter::TraceWriter(const TraceDestination& destination, const EpisodeHeader& header)
    : file_(destination),
      room_for_seal_(reserve_room(destination.folder())),
      database_(create_database(destination.path)),
      insert_(database_, "INSERT INTO records VALUES (?, ?, ?, ?, ?)"),
      index_(database_) {
  add(RecordKind::header, encode(header));
}

bool TraceWriter::in_transaction() const {
  return sqlite3_get_autocommit(database_.handle()) == 0;
}

void TraceWriter::add(RecordKind kind, const std::string& bytes) {
  if (bytes.size() > max_record_bytes) throw HostError("a record is too large for a trace");
  if (!in_transaction()) database_.execute("BEGIN");
  end_.chain = extend_chain(end_.chain, end_.step_count, kind, bytes);
  insert_
      .with(end_.record_count++, end_.step_count, name_of(kind), Blob{end_.chain.view()},
            Blob{compressor_.compress(bytes)})
      .run();
  index_.add(end_.step_count, kind, bytes);
  if (kind == RecordKind::request) step_open_ = true;
  if (kind == RecordKind::step || kind == RecordKind::seal) step_open_ = false;
  if (step_open_) return;
  database_.execute("COMMIT");
  if (kind == RecordKind::step) ++end_.step_count;
  committed_ = end_;
}

void TraceWriter::seal(const Conclusion& conclusion) {
  keep();
  room_for_seal_.close();
  if (in_transaction()) database_.execute("ROLLBACK");
  end_ = committed_;
  add(RecordKind::seal, encode(conclusion));
  checked(::fsync(file_.descriptor()), "sync " + database_.name());
}

// With SQLite's own syncs, so that not even the host's death can cost the sealed recording.
void TraceWriter::add_signature(const std::string& armored) {
  database_.execute("PRAGMA synchronous = FULL");
  Statement(database_, "INSERT INTO signature VALUES (?)").with(armored).run();
}

}  // namespace reprise
