// A user's SQL, run on a trace. It can read the trace and do nothing else.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/trace/reader.h"
#include "replay/query/row_printer.h"
#include "replay/query/syscall_table.h"

struct sqlite3;
struct sqlite3_stmt;

namespace reprise {

// A fault in the query is an InputError, and one in the trace is DamagedData.
class Query {
 public:
  Query(const TraceReader& trace, const std::string& sql);

  std::vector<std::string> columns() const;
  std::optional<Row> next();

 private:
  using Prepared = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // Takes one statement from the front of `rest`. It is null if there are only spaces and comments.
  Prepared prepare(const char*& rest) const;
  void check(int status, std::string_view sql = {}) const;

  const Database* database_;
  SyscallTable syscalls_;
  std::unique_ptr<sqlite3, void (*)(sqlite3*)> guard_;  // takes the authorizer away again
  Prepared statement_;
};

}  // namespace reprise
