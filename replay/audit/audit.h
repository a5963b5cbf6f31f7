// Applies a policy to stored traces, looks for tampering in them, and ranks them by how unusual
// they are.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/batch/in_order.h"
#include "recorder/output/text_lines.h"

namespace reprise {

struct AuditReport {
  ExitStatus status = ExitStatus::done;
  WorkData json;  // as `audit --json` prints it
};

// `policy` is the value of --policy. Each trace's findings are written once it is judged, and the
// caller is told of a trace that cannot be.
AuditReport audit_traces(const std::vector<std::filesystem::path>& traces,
                         const std::string& policy, const PoolLimits& limits, const TextSink& write,
                         const Caller& caller);

// What its workers do.
extern const Work audit_work;

}  // namespace reprise
