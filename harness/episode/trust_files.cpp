#include "harness/episode/trust_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "recorder/codec/message.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/trace/reader.h"
#include "recorder/trace/record.h"

namespace reprise {
namespace {

// Whether the harness has put a file at this path, in this step of a trace or an earlier one.
bool was_placed(const Database& trace, uint32_t step, std::string_view path) {
  const auto places = [&](wire::Request::Reader in) {
    return in.isStart() && in.getStart().getProgram() == wire::Command::Program::PLACE &&
           as_view(in.getStart().getArgument()) == path;
  };
  RecordCursor requests(trace, fmt::format("step <= {} AND kind = 'request'", step));
  while (const Record* record = requests.next()) {
    if (read_message<wire::Request>(record->bytes, places)) return true;
  }
  return false;
}

}  // namespace

void TrustFiles::go_on_from(const TraceReader& origin, uint32_t step) {
  const EpisodeSpec& now = steps_.header().spec;
  const EpisodeHeader& recorded = origin.header();
  are_placed_ = now.network == recorded.spec.network && now.policies == recorded.spec.policies &&
                now.allowed_hosts == recorded.spec.allowed_hosts;
  // The steps that a fork has from its parent may have had less of a network.
  if (are_placed_ && recorded.origin && step <= recorded.origin->step) {
    const std::vector<GuestFile> files = steps_.proxy().trust_files();
    are_placed_ = files.empty() || was_placed(origin.database(), step, files.front().path);
  }
}

bool TrustFiles::place(const Allowance& allowance) {
  if (are_placed_) return true;
  Guest& guest = steps_.guest();
  const bool all = std::ranges::all_of(steps_.proxy().trust_files(), [&](const GuestFile& file) {
    return succeeded(guest.place(file, {.shown = false}, allowance.on_the_host()));
  });
  // If the guest has no place for them, trying again would only make every later action fail.
  are_placed_ = all || !guest.cancelled();
  placed_in_step_ = steps_.step_count();
  return all;
}

}  // namespace reprise
