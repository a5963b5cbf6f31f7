// What a command prints, and exits with, that records one episode.
#pragma once

#include <filesystem>
#include <functional>

#include "harness/host/caller.h"
#include "recorder/trace/reader.h"
#include "tools/cli/command.h"

namespace reprise {

// Calls `record`, which writes `trace` and which a signal cancels. Each step is printed as it ends
// and the outcome after them, or else all as JSON at the end. A fork's first steps are its
// parent's.
ExitStatus record_and_report(const std::filesystem::path& trace, bool json,
                             const std::function<Conclusion(const Caller&)>& record,
                             const TraceReader* parent = nullptr);

}  // namespace reprise
