// What makes an SQLite file a trace.
#pragma once

#include <filesystem>
#include <memory>

#include "recorder/trace/database.h"

namespace reprise {

inline constexpr uint32_t trace_application_id = 0x52505253;  // "RPRS"
inline constexpr uint32_t trace_format_version = 2;

// Gives an empty database a trace's marks and tables.
void create_trace_schema(const Database& database, uint32_t version = trace_format_version);

// By its first bytes alone.
bool looks_like_trace(const std::filesystem::path& path);

// Opens it read-only, having checked that it is a trace of a known format and holds no SQL but
// ours. An older format's tables are hidden by temporary views with today's columns, which have
// no rowid.
std::unique_ptr<Database> open_trace(const std::filesystem::path& path);

// In format 1 the table `requests` is empty until this is called, which reads through the records.
void fill_missing_requests(const Database& trace);

}  // namespace reprise
