// Prints any number of rows in bounded memory, as a table or as a JSON array of objects.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "recorder/output/text_lines.h"

namespace reprise {

// The first alternative is SQL's NULL. A string holds any bytes.
using Cell = std::variant<std::monostate, int64_t, double, std::string>;
using Row = std::vector<Cell>;

class RowPrinter {
 public:
  virtual ~RowPrinter() = default;

  virtual void print(const Row& row) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<RowPrinter> make_row_printer(const std::vector<std::string>& columns, bool json,
                                             TextSink out);

}  // namespace reprise
