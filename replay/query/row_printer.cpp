#include "replay/query/row_printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "harness/host/json.h"
#include "recorder/codec/text.h"
#include "recorder/output/json_text.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

class JsonPrinter final : public RowPrinter {
 public:
  // A join can give two columns one name. The second becomes name:1, as it does in a subquery.
  JsonPrinter(const std::vector<std::string>& columns, TextSink out) : out_(std::move(out)) {
    for (const std::string& column : columns) {
      std::string key = column;
      for (int n = 1; std::ranges::count(keys_, key) != 0; ++n) {
        key = fmt::format("{}:{}", column, n);
      }
      keys_.push_back(key);
    }
  }

  void print(const Row& row) override {
    auto object = nlohmann::ordered_json::object();
    for (size_t i = 0; i < row.size(); ++i) {
      std::visit([&](const auto& value) { set(object, keys_[i], value); }, row[i]);
    }
    out_((std::exchange(begun_, true) ? ",\n " : "[") + json_text(object));
  }

  void finish() override { out_(begun_ ? "]\n" : "[]\n"); }

 private:
  using Object = nlohmann::ordered_json;
  using Text = const std::string&;
  static void set(Object& object, Text key, std::monostate /*null*/) { object[key] = nullptr; }
  static void set(Object& object, Text key, Text bytes) { set_bytes(object, key, bytes); }
  static void set(Object& object, Text key, auto number) { object[key] = number; }

  TextSink out_;
  std::vector<std::string> keys_;
  bool begun_ = false;
};

// The first rows are held back to choose the columns' widths. A wider cell is printed whole, and
// pushes the rest of its row to the right.
class TablePrinter final : public RowPrinter {
 public:
  TablePrinter(const std::vector<std::string>& columns, TextSink out)
      : out_(std::move(out)), widths_(columns.size()) {
    print(Row(columns.begin(), columns.end()));
  }

  void print(const Row& row) override {
    Line line;
    for (const Cell& cell : row) {
      line.push_back(std::visit([](const auto& value) { return text_of(value); }, cell));
    }
    if (holding_) {
      hold(std::move(line));
    } else {
      write(line);
    }
  }

  void finish() override {
    for (const Line& line : std::exchange(held_, {})) write(line);
    holding_ = false;
  }

 private:
  using Line = std::vector<std::string>;
  static constexpr size_t max_held_rows = 1000;
  static constexpr size_t max_held_bytes = mib;
  static constexpr size_t max_width = 80;

  static std::string text_of(std::monostate /*null*/) { return "NULL"; }
  static std::string text_of(const std::string& bytes) { return printable_line(bytes); }
  static std::string text_of(auto number) { return fmt::to_string(number); }

  void hold(Line line) {
    for (size_t i = 0; i < line.size(); ++i) {
      widths_[i] = std::clamp(line[i].size(), widths_[i], max_width);
      held_bytes_ += line[i].size();
    }
    held_.push_back(std::move(line));
    if (held_.size() > max_held_rows || held_bytes_ > max_held_bytes) finish();
  }

  void write(const Line& line) const {
    std::string text;
    for (size_t i = 0; i + 1 < line.size(); ++i)
      text += fmt::format("{:{}}  ", line[i], widths_[i]);
    out_(text + line.back() + "\n");
  }

  TextSink out_;
  std::vector<size_t> widths_;
  std::vector<Line> held_;
  size_t held_bytes_ = 0;
  bool holding_ = true;
};

}  // namespace

std::unique_ptr<RowPrinter> make_row_printer(const std::vector<std::string>& columns, bool json,
                                             TextSink out) {
  if (json) return std::make_unique<JsonPrinter>(columns, std::move(out));
  return std::make_unique<TablePrinter>(columns, std::move(out));
}

}  // namespace reprise
