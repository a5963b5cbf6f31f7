#include "replay/query/query.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <span>

#include "recorder/codec/text.h"
#include "recorder/system/errors.h"
#include "recorder/trace/format.h"

namespace reprise {
namespace {

constexpr size_t quoted_query_bytes = 40;
constexpr const char* only_reading = "the query is refused: it may only read the trace";

constexpr auto describing_pragmas =
    std::to_array<const char*>({"table_list", "table_info", "table_xinfo", "index_list",
                                "index_info", "function_list", "integrity_check", "quick_check"});
// Given a value, these would set it.
constexpr auto value_pragmas =
    std::to_array<const char*>({"application_id", "user_version", "page_count", "page_size"});
constexpr auto unsafe_functions = std::to_array<const char*>({"load_extension", "fts3_tokenizer"});

bool is_among(const char* name, std::span<const char* const> names) {
  return std::ranges::any_of(names,
                             [&](const char* each) { return sqlite3_stricmp(name, each) == 0; });
}

bool only_reads(int action, const char* first, const char* second) {
  switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
      return true;
    case SQLITE_FUNCTION:
      return !is_among(second, unsafe_functions);
    case SQLITE_PRAGMA:
      return is_among(first, describing_pragmas) ||
             (second == nullptr && is_among(first, value_pragmas));
    case SQLITE_UPDATE:
      // SQLite asks this on first meeting a virtual table, though it writes nothing. A statement
      // that does write is refused once it is prepared.
      return std::string_view(first) == "sqlite_master";
    default:
      return false;
  }
}

int authorize(void* /*context*/, int action, const char* first, const char* second,
              const char* /*schema*/, const char* /*trigger*/) {
  return only_reads(action, first, second) ? SQLITE_OK : SQLITE_DENY;
}

Cell cell_at(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return int64_t{sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, column);
    default:
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      return std::string(bytes, bytes + sqlite3_column_bytes(statement, column));
  }
}

// Where a query that names what is not there can find what is.
std::string_view advice_for(std::string_view message) {
  if (message.starts_with("no such table")) {
    return "; `PRAGMA table_list` lists the tables beside `syscalls`";
  }
  if (message.starts_with("no such column")) {
    return "; `PRAGMA table_info(TABLE)` lists a table's columns";
  }
  return {};
}

}  // namespace

Query::Query(const TraceReader& trace, const std::string& sql)
    : database_(&trace.database()),
      syscalls_(trace),
      guard_(database_->handle(),
             [](sqlite3* connection) { sqlite3_set_authorizer(connection, nullptr, nullptr); }),
      statement_(nullptr, sqlite3_finalize) {
  fill_missing_requests(*database_);
  database_->check(sqlite3_set_authorizer(database_->handle(), authorize, nullptr));
  const char* rest = sql.c_str();
  statement_ = prepare(rest);
  if (!statement_) throw InputError("the query is empty");
  if (prepare(rest)) throw InputError("the query has more than one statement");
  // The authorizer hears of VACUUM only once it runs.
  if (sqlite3_stmt_readonly(statement_.get()) == 0 || columns().empty()) {
    throw InputError(only_reading);
  }
}

Query::Prepared Query::prepare(const char*& rest) const {
  const char* const sql = rest;
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(database_->handle(), sql, -1, &statement, &rest), sql);
  return {statement, sqlite3_finalize};
}

void Query::check(int status, std::string_view sql) const {
  syscalls_.rethrow_failure();
  const int primary = status & 0xff;
  if (primary == SQLITE_AUTH) throw InputError(only_reading);
  if (primary == SQLITE_ERROR || primary == SQLITE_TOOBIG || primary == SQLITE_MISMATCH) {
    const std::string_view message = sqlite3_errmsg(database_->handle());
    const auto offset = static_cast<size_t>(sqlite3_error_offset(database_->handle()));
    const std::string place =
        offset < sql.size()
            ? fmt::format(", at '{}'", printable_line(sql.substr(offset), quoted_query_bytes))
            : "";
    throw InputError(fmt::format("the query{}: {}{}", place, message, advice_for(message)));
  }
  database_->check(status);
}

std::vector<std::string> Query::columns() const {
  std::vector<std::string> names(sqlite3_column_count(statement_.get()));
  for (int column = 0; std::string & name : names) {
    name = sqlite3_column_name(statement_.get(), column++);
  }
  return names;
}

std::optional<Row> Query::next() {
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_DONE) return std::nullopt;
  if (status != SQLITE_ROW) check(status);
  Row row(sqlite3_column_count(statement_.get()));
  for (int column = 0; Cell & cell : row) cell = cell_at(statement_.get(), column++);
  return row;
}

}  // namespace reprise
