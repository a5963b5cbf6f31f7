// What commands print: results on standard output, and all else on standard error.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "harness/host/caller.h"

namespace reprise {

// These make their text printable first, so it may come from a guest or a trace.
void print_line(std::string_view text);
void print_error(std::string_view text);
void print_table(const std::vector<std::vector<std::string>>& rows);

// One JSON value, in ASCII. Bytes that are not UTF-8 become replacement characters.
std::string json_text(const nlohmann::ordered_json& value);
void print_json(const nlohmann::ordered_json& value);

Caller caller_at_terminal();

}  // namespace reprise
