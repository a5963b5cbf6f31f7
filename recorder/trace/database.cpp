#include "recorder/trace/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

// A recorder and a reader of the same trace wait this long for each other.
constexpr int busy_limit_ms = 600'000;

// SQLite takes a null pointer for NULL, and an empty view may hold one.
const char* start_of(std::string_view bytes) {
  return bytes.empty() ? "" : bytes.data();
}

}  // namespace

bool is_sql_text(std::string_view bytes) {
  return bytes.find('\0') == std::string_view::npos && is_utf8(bytes);
}

Database::Database(const std::filesystem::path& path, int flags)
    : name_(path.empty() ? "a temporary database" : path.string()),
      handle_(nullptr, sqlite3_close_v2) {
  // An absolute path cannot be taken for a URI or for ":memory:".
  const std::filesystem::path file = path.empty() ? path : std::filesystem::absolute(path);
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check(status);
  sqlite3_busy_timeout(handle, busy_limit_ms);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
}

void Database::execute(const std::string& sql) const {
  check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::check(int status) const {
  const std::string_view cause = sqlite3_errmsg(handle());
  switch (status & 0xff) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return;
    // Our own statements fail in these ways only on a file that is not as we wrote it.
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:
      throw DamagedData(fmt::format("{} is damaged: {}", name_, cause));
    default:
      const int error = sqlite3_system_errno(handle());
      const std::string message =
          fmt::format("{}: {}{}", name_, cause,
                      error != 0 ? ": " + std::generic_category().message(error) : "");
      fail_with_errno(status == SQLITE_FULL ? ENOSPC : error, message);
  }
}

Statement::Statement(const Database& database, std::string_view sql)
    : database_(&database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database.check(sqlite3_prepare_v2(database.handle(), sql.data(), static_cast<int>(sql.size()),
                                    &handle, nullptr));
  handle_.reset(handle);
}

bool Statement::next() {
  const int status = sqlite3_step(handle());
  database_->check(status);
  return status == SQLITE_ROW;
}

int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle(), column);
}

std::string_view Statement::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(handle(), column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(handle(), column))};
}

void Statement::reset() const {
  sqlite3_reset(handle());
}

void Statement::bind(int position, std::nullopt_t /*null*/) {
  database_->check(sqlite3_bind_null(handle(), position));
}

void Statement::bind_integer(int position, int64_t value) {
  database_->check(sqlite3_bind_int64(handle(), position, value));
}

void Statement::bind(int position, double value) {
  database_->check(sqlite3_bind_double(handle(), position, value));
}

void Statement::bind(int position, std::string_view value) {
  if (is_sql_text(value)) {
    database_->check(sqlite3_bind_text64(handle(), position, start_of(value), value.size(),
                                         SQLITE_TRANSIENT, SQLITE_UTF8));
  } else {
    bind(position, Blob{value});
  }
}

void Statement::bind(int position, Blob value) {
  database_->check(sqlite3_bind_blob64(handle(), position, start_of(value.bytes),
                                       value.bytes.size(), SQLITE_TRANSIENT));
}

}  // namespace reprise
