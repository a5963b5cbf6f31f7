#include "scoring/results_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "recorder/codec/text.h"
#include "recorder/system/errors.h"
#include "scoring/score_notation.h"
#include "scoring/spreadsheet.h"

namespace reprise {
namespace {

constexpr std::array<std::string_view, 4> required_columns{"task", "agent", "real", "sandbox"};
constexpr size_t quoted_bytes = 60;

// "Real (%)" is the column real.
std::string column_name(std::string_view heading) {
  return folded(heading.substr(0, heading.find_first_of("([%")));
}

std::vector<std::string_view> missing_columns(const CsvRow& row) {
  std::vector<std::string_view> missing(required_columns.begin(), required_columns.end());
  for (const std::string& cell : row.cells) std::erase(missing, column_name(cell));
  return missing;
}

struct Sheet {
  char separator = ',';
  CsvRow header;
  std::vector<CsvRow> rows;  // below the header
};

// The separator is the one that gives a row with the columns' names. Above that row are titles.
Sheet find_sheet(std::string_view text, const std::string& name) {
  std::vector<std::string_view> fewest_missing = missing_columns({});
  std::string place = name;
  for (const char separator : {',', ';', '\t'}) {
    std::vector<CsvRow> rows = parse_csv(text, separator);
    for (auto row = rows.begin(); row != rows.end(); ++row) {
      const std::vector<std::string_view> missing = missing_columns(*row);
      if (missing.empty()) {
        CsvRow header = std::move(*row);
        rows.erase(rows.begin(), row + 1);
        return {separator, std::move(header), std::move(rows)};
      }
      if (missing.size() < fewest_missing.size()) {
        fewest_missing = missing;
        place = fmt::format("{}:{}", name, row->line);
      }
    }
  }
  throw InputError(fmt::format("{}: no column is named {}; a table needs the columns {}", place,
                               fmt::join(fewest_missing, " or "),
                               fmt::join(required_columns, ", ")));
}

class TableReader {
 public:
  TableReader(const Sheet& sheet, const std::string& name)
      : name_(name), header_(sheet.header), notation_(sheet.separator == ';') {
    for (size_t i = 0; i < header_.cells.size(); ++i) {
      const std::string column = column_name(header_.cells[i]);
      if (column != "trial" && std::ranges::count(required_columns, column) == 0) continue;
      if (!columns_.emplace(column, i).second) {
        refuse(header_.line, fmt::format("two columns are named {}", column));
      }
    }
  }

  void add(const CsvRow& row) {
    check_shape(row);
    const std::string task = label(row, "task", tasks_);
    const std::string agent = label(row, "agent", agents_);
    const auto [first, is_new] =
        lines_.emplace(std::tuple(task, agent, std::string(cell(row, "trial"))), row.line);
    if (!is_new) {
      refuse(row.line, fmt::format("line {} has the same task and agent; if these are trials, "
                                   "number them in a column named trial",
                                   first->second));
    }

    const std::optional<double> real = score(row, "real");
    const std::optional<double> sandbox = score(row, "sandbox");
    if (real && sandbox) {
      table_.pairs.push_back({task, agent, {*sandbox, *real}});
      return;
    }
    if (sandbox) table_.sandbox_only.push_back(*sandbox);
    table_.unpaired.push_back(
        {row.line, task, agent, fmt::format("it has no {} score", real ? "sandbox" : "real")});
  }

  ResultsTable finish() {
    if (const auto doubt = notation_.doubt()) refuse(doubt->line, doubt->cause);
    if (table_.pairs.empty()) {
      refuse(header_.line, "no row below this header has both a real and a sandbox score");
    }
    return std::move(table_);
  }

 private:
  [[noreturn]] void refuse(size_t line, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", name_, line, cause));
  }

  // An unquoted decimal comma between commas shifts the cells after it.
  void check_shape(const CsvRow& row) const {
    if (row.unclosed) refuse(row.line, "a quote is never closed");
    if (width_of(row) > width_of(header_)) {
      refuse(row.line, fmt::format("it has {} cells and the header has {}; put a cell that holds "
                                   "the separator in quotes",
                                   width_of(row), width_of(header_)));
    }
  }

  static size_t width_of(const CsvRow& row) {
    size_t width = row.cells.size();
    while (row.cells[width - 1].empty()) --width;
    return width;
  }

  std::string_view cell(const CsvRow& row, const std::string& column) const {
    const auto found = columns_.find(column);
    if (found == columns_.end() || found->second >= row.cells.size()) return {};
    return row.cells[found->second];
  }

  // A name as it was first spelled.
  std::string label(const CsvRow& row, const std::string& column,
                    std::map<std::string, std::string>& spellings) const {
    const std::string_view text = cell(row, column);
    if (text.empty()) {
      refuse(row.line,
             fmt::format("it names no {}; take out rows of totals, units or notes", column));
    }
    return spellings.emplace(folded(text), text).first->second;
  }

  std::optional<double> score(const CsvRow& row, const std::string& column) {
    const std::string_view text = cell(row, column);
    if (text.empty()) return std::nullopt;
    const bool in_percent = cell(header_, column).find('%') != std::string_view::npos;
    const std::optional<double> value = notation_.read(text, in_percent, row.line);
    if (!value) {
      refuse(row.line, fmt::format("{} is '{}', which is not a score such as 0.75, 75% or pass",
                                   column, printable_line(text, quoted_bytes)));
    }
    return value;
  }

  std::string name_;
  CsvRow header_;
  ScoreNotation notation_;
  std::map<std::string, size_t> columns_;
  std::map<std::string, std::string> tasks_;
  std::map<std::string, std::string> agents_;
  std::map<std::tuple<std::string, std::string, std::string>, size_t> lines_;
  ResultsTable table_;
};

}  // namespace

ResultsTable parse_results_table(std::string_view bytes, const std::string& name) {
  const Sheet sheet = find_sheet(decode_table(bytes, name), name);
  TableReader reader(sheet, name);
  for (const CsvRow& row : sheet.rows) reader.add(row);
  return reader.finish();
}

}  // namespace reprise
