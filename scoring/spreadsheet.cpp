#include "scoring/spreadsheet.h"

#include <csv.h>
#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <memory>

#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

using GlibText = std::unique_ptr<char, decltype(&g_free)>;

GlibText owned(char* text) {
  return {text, g_free};
}

std::string normalized(std::string_view utf8, GNormalizeMode form) {
  return owned(g_utf8_normalize(std::string(utf8).c_str(), -1, form)).get();
}

// With its line end.
std::string_view first_line(std::string_view text) {
  const size_t end = text.find_first_of("\r\n");
  if (end == std::string_view::npos) return text;
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

// libcsv counts no lines, so it is fed one at a time.
class Parser {
 public:
  explicit Parser(char separator) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&parser_); }

  std::vector<CsvRow> parse(std::string_view text) {
    for (; !text.empty(); ++line_) {
      const std::string_view line = first_line(text);
      feed(line);
      text.remove_prefix(line.size());
    }
    feed("\n");
    row_.unclosed = true;  // only a quote can have kept that from ending the row
    csv_fini(&parser_, on_cell, on_row_end, this);
    return std::move(rows_);
  }

 private:
  void feed(std::string_view text) {
    if (csv_parse(&parser_, text.data(), text.size(), on_cell, on_row_end, this) != text.size()) {
      throw std::bad_alloc();
    }
  }

  static void on_cell(void* text, size_t size, void* context) {
    static_cast<Parser*>(context)->row_.cells.emplace_back(
        without_blanks({static_cast<const char*>(text), size}));
  }

  static void on_row_end(int /*terminator*/, void* context) {
    Parser& self = *static_cast<Parser*>(context);
    if (!std::ranges::all_of(self.row_.cells, [](const auto& cell) { return cell.empty(); })) {
      self.rows_.push_back(std::move(self.row_));
    }
    self.row_ = {.line = self.line_ + 1};
  }

  csv_parser parser_{};
  size_t line_ = 1;
  CsvRow row_{.line = 1};
  std::vector<CsvRow> rows_;
};

}  // namespace

std::string decode_table(std::string_view bytes, const std::string& name) {
  std::string text(bytes);
  if (is_utf16(bytes)) {
    gsize size = 0;
    const GlibText utf8 =
        owned(g_convert(text.data(), std::ssize(text), "UTF-8", "UTF-16", nullptr, &size, nullptr));
    if (utf8) text.assign(utf8.get(), size);
  }
  if (const char* bad = nullptr; g_utf8_validate_len(text.data(), text.size(), &bad) == FALSE) {
    throw InputError(fmt::format("{}:{}: this {}; save the table as CSV in UTF-8", name,
                                 1 + std::count(text.c_str(), bad, '\n'),
                                 *bad == '\0' ? "holds a NUL byte" : "is not UTF-8"));
  }
  return normalized(without_byte_order_mark(text), G_NORMALIZE_NFC);
}

std::vector<CsvRow> parse_csv(std::string_view text, char separator) {
  return Parser(separator).parse(text);
}

std::string folded(std::string_view utf8) {
  const GlibText lower = owned(g_utf8_casefold(std::string(utf8).c_str(), -1));
  return std::string(without_blanks(normalized(lower.get(), G_NORMALIZE_NFKC)));
}

std::string text_cell(std::string_view text) {
  std::string cell = printable_line(text);
  const std::string_view start = without_blanks(cell);
  const bool is_formula = start.find_first_of("=+-@") == 0;
  const bool is_number_or_date =
      start.find_first_of("0123456789.") == 0 &&
      start.find_first_not_of("0123456789.,:/+-% eE") == std::string_view::npos;
  if (is_formula || is_number_or_date) cell.insert(0, 1, '\'');

  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

}  // namespace reprise
