// What commands print: results on standard output, and all else on standard error.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "harness/host/caller.h"
#include "recorder/output/text_lines.h"

namespace reprise {

// These make their text printable first, so it may come from a guest or a trace.
void print_text(std::string_view text);  // whole lines, or pieces of them
void print_line(std::string_view text);
void print_error(std::string_view text);
void print_table(const TextRows& rows);

// print_text, or nothing where standard output is for JSON.
TextSink text_unless(bool json);

void print_json(const nlohmann::ordered_json& value);

Caller caller_at_terminal();

}  // namespace reprise
