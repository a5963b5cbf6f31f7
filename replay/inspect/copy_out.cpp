#include "replay/inspect/copy_out.h"

#include <fmt/format.h>

#include "harness/host/cancellation.h"
#include "recorder/codec/text.h"

namespace reprise {
namespace {

constexpr size_t quoted_error_bytes = 500;

std::string cause_of_failure(const StepResult& result) {
  constexpr std::string_view speaker = "reprise: ";
  std::string_view message = result.err.kept;
  if (!message.starts_with(speaker)) {
    return result.ending == Ending::timed_out ? "reading it timed out" : "its reader was killed";
  }
  message.remove_prefix(speaker.size());
  return printable_line(message.substr(0, message.rfind('\n')), quoted_error_bytes);
}

}  // namespace

Bundle copy_out(Guest& guest, const std::string& path, bool as_verifier) {
  const StepResult& result = guest.run({.program = GuestCommand::Program::bundle,
                                        .argument = path,
                                        .head_bytes = max_file_bytes,
                                        .as_verifier = as_verifier,
                                        .shown = false},
                                       {});
  if (result.ending == Ending::interrupted) throw Interrupted();
  if (result.exit_code != 0) {
    throw InputError(
        fmt::format("cannot copy {}: {}", printable_line(path), cause_of_failure(result)));
  }
  return Bundle(result.out.kept);
}

}  // namespace reprise
