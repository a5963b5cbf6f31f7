// The `syscalls` table of SQL. It is virtual: a row is decoded from the trace's blocks when a query
// reaches it, and only as far as the query's columns need.
#pragma once

#include <exception>

#include "replay/query/call_context.h"

namespace reprise {

// The trace's connection has the table while this lives.
class SyscallTable {
 public:
  explicit SyscallTable(const TraceReader& trace);
  SyscallTable(const SyscallTable&) = delete;
  SyscallTable& operator=(const SyscallTable&) = delete;
  ~SyscallTable();

  // An exception cannot pass through SQLite. If one made the statement fail, this throws it.
  void rethrow_failure() const;

 private:
  struct Module;

  const TraceReader* trace_;
  CallContext context_;
  std::exception_ptr failure_;
};

}  // namespace reprise
