// Text for people. A report is made of whole lines, each printable and ended by a line feed.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace reprise {

// Takes a report piece by piece, where the whole might not fit in memory.
using TextSink = std::function<void(std::string_view)>;

using TextRows = std::vector<std::vector<std::string>>;

// The text of these may come from a guest or a trace.
std::string text_line(std::string_view text);
std::string table_text(const TextRows& rows);

// The lines of any text, without their line feeds.
std::vector<std::string_view> split_lines(std::string_view text);

}  // namespace reprise
