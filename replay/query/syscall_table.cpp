// SQLite's virtual table interface: https://sqlite.org/vtab.html

#include "replay/query/syscall_table.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>

#include "recorder/trace/database.h"
#include "replay/query/syscall_columns.h"

namespace reprise {
namespace {

constexpr const char* table_name = "syscalls";

// The planner takes each plain table to have a million rows, so these lie further apart than that.
constexpr double scan_cost = 1e15;
constexpr double bounded_scan_cost = 1e13;
constexpr double step_look_up_cost = 1e3;

// The calls of the steps from `first` to `last`, which it opens one at a time.
class StepScan {
 public:
  StepScan(const TraceReader& trace, int64_t first, int64_t last)
      : trace_(&trace), next_step_(first), last_step_(last) {
    advance();
  }

  // Null at the end.
  const Syscall* call() const { return call_; }

  void advance() {
    call_ = cursor_ ? cursor_->next() : nullptr;
    while (call_ == nullptr && next_step_ <= last_step_) {
      call_ = cursor_.emplace(trace_->syscalls(static_cast<uint32_t>(next_step_++))).next();
    }
  }

 private:
  const TraceReader* trace_;
  int64_t next_step_;
  int64_t last_step_;
  std::optional<SyscallCursor> cursor_;
  const Syscall* call_ = nullptr;
};

// The steps that can meet a query's comparisons. SQLite still checks each row.
struct StepRange {
  double first = 0;
  double last = 0;

  void narrow(char comparison, sqlite3_value* value) {
    const int type = sqlite3_value_numeric_type(value);
    // In SQLite's order, text and blobs come after all numbers.
    const bool number = type == SQLITE_INTEGER || type == SQLITE_FLOAT;
    const double bound = number ? sqlite3_value_double(value) : HUGE_VAL;
    const bool strict = comparison == '<' || comparison == '>';
    if (comparison != '<' && comparison != 'l') {
      first = std::max(first, strict ? std::floor(bound) + 1 : std::ceil(bound));
    }
    if (comparison != '>' && comparison != 'g') {
      last = std::min(last, strict ? std::ceil(bound) - 1 : std::floor(bound));
    }
  }
};

// A plan is a string with one of these letters for each value that `step` is compared with.
std::optional<char> comparison_of(int operation) {
  if (operation == SQLITE_INDEX_CONSTRAINT_EQ || operation == SQLITE_INDEX_CONSTRAINT_IS) {
    return '=';
  }
  if (operation == SQLITE_INDEX_CONSTRAINT_LT) return '<';
  if (operation == SQLITE_INDEX_CONSTRAINT_LE) return 'l';
  if (operation == SQLITE_INDEX_CONSTRAINT_GT) return '>';
  if (operation == SQLITE_INDEX_CONSTRAINT_GE) return 'g';
  return std::nullopt;
}

// Whether the calls' own order is the one asked for.
bool is_in_order(const sqlite3_index_info& query) {
  for (const auto& term : std::span(query.aOrderBy, query.nOrderBy)) {
    if (term.desc != 0 || (term.iColumn != step_column && term.iColumn != seq_column)) return false;
  }
  return true;
}

// A join on `step` alone, as with `steps`, reads each step that it needs once. A join on more, as
// with `file_changes`, would read a step again for each of its rows, so one scan is better.
double cost_of(sqlite3_index_info& query, bool bounded) {
  bool joins_on_step = false;
  bool joins_on_more = false;
  for (int i = 0; i < query.nConstraint; ++i) {
    const auto& constraint = query.aConstraint[i];
    sqlite3_value* constant = nullptr;
    if (constraint.op != SQLITE_INDEX_CONSTRAINT_EQ || constraint.usable == 0) continue;
    if (sqlite3_vtab_in(&query, i, -1) != 0) continue;
    if (sqlite3_vtab_rhs_value(&query, i, &constant) == SQLITE_OK) continue;
    (constraint.iColumn == step_column ? joins_on_step : joins_on_more) = true;
  }
  if (joins_on_step && !joins_on_more) return step_look_up_cost;
  return bounded ? bounded_scan_cost : scan_cost;
}

std::string declaration() {
  std::vector<std::string> columns;
  for (const SyscallColumn& column : syscall_columns()) {
    columns.push_back(fmt::format("{} {}", column.name, column.sql_type));
  }
  return fmt::format("CREATE TABLE {} ({})", table_name, fmt::join(columns, ", "));
}

void set_result(sqlite3_context* context, const Cell& cell) {
  if (const auto* number = std::get_if<int64_t>(&cell)) {
    sqlite3_result_int64(context, *number);
  } else if (const auto* bytes = std::get_if<std::string>(&cell)) {
    if (is_sql_text(*bytes)) {
      sqlite3_result_text64(context, bytes->data(), bytes->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } else {
      sqlite3_result_blob64(context, bytes->data(), bytes->size(), SQLITE_TRANSIENT);
    }
  }
}

}  // namespace

// SQLite owns each Table and Cursor, from the callback that makes it to the one that ends it.
struct SyscallTable::Module {
  struct Table : sqlite3_vtab {
    SyscallTable* owner = nullptr;
  };
  struct Cursor : sqlite3_vtab_cursor {
    std::optional<StepScan> scan;
  };

  static SyscallTable& owner_of(sqlite3_vtab* table) { return *static_cast<Table*>(table)->owner; }
  static StepScan& scan_of(sqlite3_vtab_cursor* cursor) {
    return static_cast<Cursor*>(cursor)->scan.value();
  }

  static int guarded(SyscallTable& owner, const auto& action) {
    try {
      action();
      return SQLITE_OK;
    } catch (...) {
      owner.failure_ = std::current_exception();
      return SQLITE_ERROR;
    }
  }

  static int connect(sqlite3* connection, void* context, int /*argc*/, const char* const* /*argv*/,
                     sqlite3_vtab** table, char** /*error*/) {
    auto& owner = *static_cast<SyscallTable*>(context);
    return guarded(owner, [&] {
      owner.trace_->database().check(sqlite3_declare_vtab(connection, declaration().c_str()));
      *table = new Table{{}, &owner};
    });
  }

  static int plan(sqlite3_vtab* table, sqlite3_index_info* query) {
    return guarded(owner_of(table), [&] {
      std::string comparisons;
      for (int i = 0; i < query->nConstraint; ++i) {
        const auto& constraint = query->aConstraint[i];
        const std::optional<char> comparison = comparison_of(constraint.op);
        if (constraint.iColumn != step_column || constraint.usable == 0 || !comparison) continue;
        comparisons += *comparison;
        query->aConstraintUsage[i].argvIndex = static_cast<int>(comparisons.size());
      }
      query->idxStr = sqlite3_mprintf("%s", comparisons.c_str());
      query->needToFreeIdxStr = 1;
      if (query->idxStr == nullptr) throw std::bad_alloc();
      query->orderByConsumed = static_cast<int>(is_in_order(*query));
      query->estimatedCost = cost_of(*query, !comparisons.empty());
      query->estimatedRows = static_cast<int64_t>(std::sqrt(query->estimatedCost));
    });
  }

  static int open(sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
    return guarded(owner_of(table), [&] { *cursor = new Cursor{}; });
  }

  static int start(sqlite3_vtab_cursor* cursor, int /*plan_number*/, const char* comparisons,
                   int count, sqlite3_value** values) {
    SyscallTable& owner = owner_of(cursor->pVtab);
    return guarded(owner, [&] {
      StepRange steps{.last = owner.trace_->step_count() - 1.0};
      for (int i = 0; i < count; ++i) steps.narrow(comparisons[i], values[i]);
      if (steps.first > steps.last) steps = {.last = -1};
      static_cast<Cursor*>(cursor)->scan.emplace(*owner.trace_, std::llround(steps.first),
                                                 std::llround(steps.last));
    });
  }

  static int next(sqlite3_vtab_cursor* cursor) {
    return guarded(owner_of(cursor->pVtab), [&] { scan_of(cursor).advance(); });
  }

  static int at_end(sqlite3_vtab_cursor* cursor) {
    return static_cast<int>(scan_of(cursor).call() == nullptr);
  }

  static int column(sqlite3_vtab_cursor* cursor, sqlite3_context* context, int index) {
    SyscallTable& owner = owner_of(cursor->pVtab);
    return guarded(owner, [&] {
      const CallRow call(*scan_of(cursor).call(), owner.context_);
      set_result(context, syscall_columns()[index].value(call));
    });
  }

  static int row_id(sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
    *id = static_cast<sqlite3_int64>(scan_of(cursor).call()->seq);
    return SQLITE_OK;
  }

  template <typename Ours, typename Theirs>
  static int destroy(Theirs* object) {
    delete static_cast<Ours*>(object);
    return SQLITE_OK;
  }

  // Without xCreate, the table exists under the module's name and is in no schema.
  static constexpr sqlite3_module callbacks{.xConnect = connect,
                                            .xBestIndex = plan,
                                            .xDisconnect = destroy<Table>,
                                            .xOpen = open,
                                            .xClose = destroy<Cursor>,
                                            .xFilter = start,
                                            .xNext = next,
                                            .xEof = at_end,
                                            .xColumn = column,
                                            .xRowid = row_id};
};

SyscallTable::SyscallTable(const TraceReader& trace) : trace_(&trace), context_(trace) {
  const Database& database = trace.database();
  database.check(sqlite3_create_module(database.handle(), table_name, &Module::callbacks, this));
}

SyscallTable::~SyscallTable() {
  sqlite3_create_module(trace_->database().handle(), table_name, nullptr, nullptr);
}

void SyscallTable::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace reprise
