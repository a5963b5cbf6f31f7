#include "recorder/trace/format.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <array>
#include <fstream>
#include <set>

#include "format_1.sql.h"
#include "format_1_upgrade.sql.h"
#include "format_2.sql.h"
#include "format_2_additions.sql.h"
#include "recorder/system/errors.h"
#include "recorder/trace/http_codec.h"
#include "recorder/trace/index.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/record.h"
#include "schema.sql.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// The first 100 bytes of an SQLite file, as https://sqlite.org/fileformat.html gives them. We read
// them ourselves to tell a foreign or a cut file from a broken one, which SQLite does not.
class FileHead {
 public:
  explicit FileHead(const fs::path& path) {
    std::ifstream(path, std::ios::binary)
        .read(bytes_.data(), static_cast<std::streamsize>(bytes_.size()));
  }

  bool is_sqlite() const {
    return std::string_view(bytes_.data(), 16) == std::string_view("SQLite format 3\0", 16);
  }
  uint32_t user_version() const { return number(60, 4); }
  uint32_t application_id() const { return number(68, 4); }
  uint64_t promised_bytes() const { return uint64_t{number(16, 2)} * number(28, 4); }

 private:
  uint32_t number(size_t offset, size_t size) const {
    uint32_t value = 0;
    for (size_t i = 0; i < size; ++i) value = value << 8 | static_cast<uint8_t>(bytes_[offset + i]);
    return value;
  }

  std::array<char, 100> bytes_{};
};

fs::path journal_of(const fs::path& path) {
  return fs::canonical(path) += "-journal";
}

// A recorder that was killed between commits leaves a journal, and SQLite goes back to the last
// commit when a writer next opens the file. A journal can also name a further file for SQLite to
// delete. Ours never do.
void apply_journal(const fs::path& path) {
  const fs::path journal = journal_of(path);
  std::ifstream file(journal, std::ios::binary);
  if (!file) return;
  constexpr std::string_view ends_a_file_name = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
  std::array<char, ends_a_file_name.size()> end{};
  file.seekg(-std::ssize(end), std::ios::end).read(end.data(), end.size());
  if (std::string_view(end.data(), end.size()) == ends_a_file_name) {
    throw DamagedData(journal.string() + " is not a journal that Reprise wrote");
  }
  Database(path, SQLITE_OPEN_READWRITE).execute("PRAGMA user_version");
}

// Returns the version of its format.
uint32_t check_head(const fs::path& path) {
  const FileHead head(path);
  const std::string name = path.string();
  const uint64_t size_bytes = fs::file_size(path);
  if (size_bytes == 0) throw InputError(name + " is empty, and not a Reprise trace");
  if (!head.is_sqlite()) throw InputError(name + " is not a Reprise trace");
  if (size_bytes < 100) throw DamagedData(name + " is truncated");
  if (head.application_id() != trace_application_id) {
    throw InputError(name + " is an SQLite database, but not a Reprise trace");
  }
  if (head.user_version() > trace_format_version) {
    throw InputError(fmt::format(
        "{} has trace format {}, and this Reprise reads up to {}: it takes a newer Reprise", name,
        head.user_version(), trace_format_version));
  }
  if (head.user_version() == 0) throw DamagedData(name + " is damaged: it has no format version");
  apply_journal(path);
  // In this order: while a recorder commits, the head is ahead of the file, and there is a journal.
  const uint64_t promised = FileHead(path).promised_bytes();
  if (!fs::exists(journal_of(path)) && fs::file_size(path) < promised) {
    throw DamagedData(
        fmt::format("{} is truncated: it has {} of its {} bytes", name, size_bytes, promised));
  }
  return head.user_version();
}

std::set<std::string> schema_of(const Database& database) {
  std::set<std::string> schema;
  Statement rows(
      database,
      "SELECT printf('%s %s %s %s', type, name, tbl_name, sql) FROM sqlite_schema LIMIT 100");
  while (rows.next()) schema.emplace(rows.bytes(0));
  return schema;
}

void upgrade_format_1(const Database& database) {
  constexpr std::string_view create = "CREATE ";
  std::string additions(embedded::format_2_additions_sql);
  for (size_t at = 0; (at = additions.find(create, at)) != std::string::npos;) {
    additions.insert(at += create.size(), "TEMP ");
  }
  database.execute(fmt::format("{} {}", embedded::format_1_upgrade_sql, additions));
  if (!Statement(database, "SELECT 1 FROM findings").next()) return;
  Statement set_effect(database, "UPDATE temp.findings SET effect = ? WHERE rowid = ?");
  RecordCursor findings(database, "kind = 'finding'");
  for (int64_t row = 1; findings.next() != nullptr; ++row) {
    set_effect.with(name_of(findings.decode(decode_finding).effect), row).run();
  }
}

}  // namespace

void create_trace_schema(const Database& database, uint32_t version) {
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                               trace_application_id, version, embedded::schema_sql));
  database.execute(version == 1 ? std::string(embedded::format_1_sql)
                                : fmt::format("{} {}", embedded::format_2_sql,
                                              embedded::format_2_additions_sql));
}

bool looks_like_trace(const fs::path& path) {
  const FileHead head(path);
  return head.is_sqlite() && head.application_id() == trace_application_id;
}

std::unique_ptr<Database> open_trace(const fs::path& path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (failure) throw InputError(path.string() + ": " + failure.message());
  if (!fs::is_regular_file(status)) throw InputError(path.string() + " is not a file");
  if (!std::ifstream(path)) throw InputError(path.string() + ": " + errno_text());
  const uint32_t version = check_head(path);

  auto database = std::make_unique<Database>(path, SQLITE_OPEN_READONLY);
  database->execute("PRAGMA cell_size_check = ON");
  const Database model("", SQLITE_OPEN_READWRITE);
  create_trace_schema(model, version);
  if (schema_of(*database) != schema_of(model)) {
    throw DamagedData(path.string() +
                      " is damaged: its tables, views or triggers are not a trace's");
  }
  if (version == 1) upgrade_format_1(*database);
  return database;
}

void fill_missing_requests(const Database& trace) {
  if (!Statement(trace, "SELECT 1 FROM temp.sqlite_schema WHERE name = 'requests'").next()) return;
  for (RecordCursor exchanges(trace, "kind = 'http_exchange'"); exchanges.next() != nullptr;) {
    index_request(trace, exchanges.decode(decode_http_exchange));
  }
}

}  // namespace reprise
