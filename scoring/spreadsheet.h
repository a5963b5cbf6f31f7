// Tables as spreadsheets save and open them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reprise {

struct CsvRow {
  size_t line = 0;  // on which it starts, from 1
  std::vector<std::string> cells;
  bool unclosed = false;  // a quote is still open at the end of the file
};

// Turns UTF-8, or UTF-16 with a byte-order mark, into UTF-8 in normal form NFC without a mark.
// `name` is for an InputError.
std::string decode_table(std::string_view bytes, const std::string& name);

// Any line end will do. Cells lose the spaces around them, and blank rows are left out.
std::vector<CsvRow> parse_csv(std::string_view text, char separator);

// In lower case, with plain spaces and digits for no-break and full-width ones, and trimmed.
std::string folded(std::string_view utf8);

// A quoted cell that a spreadsheet takes neither for a formula nor for a number.
std::string text_cell(std::string_view text);

}  // namespace reprise
