#include "harness/episode/guest.h"

#include <fmt/format.h>

#include "harness/host/interrupt.h"
#include "recorder/codec/message.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/trace/writer.h"

namespace reprise {
namespace {

using Request = wire::Request::Builder;

static_assert(static_cast<int>(GuestCommand::Program::refuse) ==
              static_cast<int>(wire::Command::Program::REFUSE));

constexpr size_t input_chunk_bytes = 1 * mib;

template <typename Fill>
std::string request(const Fill& fill) {
  return write_message<wire::Request>(fill);
}

void write_command(wire::Command::Builder out, const GuestCommand& command) {
  out.setProgram(static_cast<wire::Command::Program>(command.program));
  out.setArgument(as_data(command.argument));
  out.setMode(command.mode);
  out.setCwd(as_data(command.cwd));
  out.setCwdIsDefault(command.cwd_is_default);
  out.setUser(as_data(command.user));
  auto environment = out.initEnvironment(command.env.size());
  uint32_t index = 0;
  for (const auto& [name, value] : command.env) {
    environment.set(index++, as_data(fmt::format("{}={}", name, value)));
  }
  out.setHasInput(!command.input.empty());
  out.setTimeoutNs(command.timeout.count);
  out.setHeadBytes(command.head_bytes);
  out.setTailBytes(kept_output_bytes);
  out.setAsVerifier(command.as_verifier);
  out.setShown(command.shown);
}

std::optional<Ending> reason_to_cancel(const Allowance& allowance, GuestNs elapsed) {
  if (interrupt_signal() != 0) return Ending::interrupted;
  if (allowance.guest_time && elapsed >= *allowance.guest_time) return Ending::timed_out;
  if (std::chrono::steady_clock::now() >= allowance.wall_deadline) return Ending::wall_limit;
  return std::nullopt;
}

}  // namespace

void Guest::exchange(const std::string& request) {
  trace_.add(RecordKind::request, request);
  const Reply reply = sandbox_.exchange(
      request, [&](const std::string& block) { trace_.add(RecordKind::syscalls, block); });
  trace_.add(reply.panicked ? RecordKind::panic : RecordKind::report, reply.bytes);
  tally_.add(request, reply);
  if (reply.panicked) throw GuestPanic("the guest's kernel panicked: " + reply.bytes);
}

void Guest::begin(uint64_t seed, std::chrono::sys_seconds date) {
  exchange(request([&](Request out) {
    auto begin = out.initBegin();
    begin.setEntropy(as_data(Sha256::of(fmt::format("reprise seed {}", seed)).view()));
    begin.setUnixSeconds(date.time_since_epoch().count());
  }));
}

void Guest::open_verifier() {
  exchange(request([](Request out) { out.setOpenVerifier(); }));
}

void Guest::list_changes() {
  do {
    exchange(request([](Request out) { out.setListChanges(); }));
  } while (tally_.awaited() == Tally::Awaited::more_changes);
}

const StepResult& Guest::run(const GuestCommand& command, const Allowance& allowance) {
  exchange(request([&](Request out) { write_command(out.initStart(), command); }));
  std::string_view unsent = command.input;
  while (tally_.awaited() != Tally::Awaited::nothing) {
    if (command.shown) show_progress();
    exchange(request([&](Request out) {
      if (const auto ending = reason_to_cancel(allowance, tally_.command().duration)) {
        out.setCancel(as_number(*ending));
      } else if (tally_.awaited() == Tally::Awaited::input) {
        const std::string_view chunk = unsent.substr(0, input_chunk_bytes);
        unsent.remove_prefix(chunk.size());
        auto input = out.initInput();
        input.setBytes(as_data(chunk));
        input.setLast(unsent.empty());
      } else {
        out.setResume();
      }
    }));
  }
  return tally_.command();
}

// With the last line of its output so far.
void Guest::show_progress() const {
  constexpr size_t most_bytes = 200;
  std::string_view output = tally_.command().out.kept;
  if (output.ends_with('\n')) output.remove_suffix(1);
  output.remove_prefix(output.size() - std::min(output.size(), most_bytes));
  notify_.progress(fmt::format("step {}, {:.1f} s: {}", trace_.step_count(),
                               tally_.command().duration.seconds(),
                               output.substr(output.rfind('\n') + 1)));
}

}  // namespace reprise
