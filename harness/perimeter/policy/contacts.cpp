#include "harness/perimeter/policy/contacts.h"

#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "harness/host/json.h"
#include "harness/host/process.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/model/names.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr std::chrono::seconds alert_limit{10};

// The incident goes to its standard input, so that no shell reads the guest's text.
std::string run_with(const std::string& command, const Incident& incident,
                     std::chrono::seconds limit, const Cancellation& cancellation) {
  const Descriptor input = make_memory_file("incident");
  write_all(input.get(), json_line({{"trace", incident.trace},
                                    {"scenario", incident.scenario},
                                    {"agent", incident.agent},
                                    {"step", incident.step},
                                    {"rule", incident.finding.rule},
                                    {"effect", name_of(incident.finding.effect)},
                                    {"message", incident.finding.message}}) +
                             "\n");
  checked(::lseek(input.get(), 0, SEEK_SET), "rewind a file");
  return run_program({.arguments = {"/bin/sh", "-c", command},
                      .descriptors = {{STDIN_FILENO, input.get()}, {STDERR_FILENO, STDERR_FILENO}}},
                     cancellation, {}, limit);
}

std::string ask_at_terminal(const Incident& incident, std::chrono::nanoseconds limit,
                            const Caller& caller) {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) {
    throw HostError("there is no terminal, and --ask names no command");
  }
  // What was typed before the question is no answer to it.
  ::tcflush(STDIN_FILENO, TCIFLUSH);
  caller.note(fmt::format("step {}, rule {}: {}. Allow it? [y/N]", incident.step,
                          printable_line(incident.finding.rule),
                          printable_line(incident.finding.message)));
  if (!caller.cancellation.wait_for_input(STDIN_FILENO, std::chrono::steady_clock::now() + limit)) {
    throw HostError("the time is up");
  }
  std::array<char, 256> line;
  return {line.data(), read_some(STDIN_FILENO, line)};
}

}  // namespace

bool Contacts::ask(const Incident& incident, std::chrono::nanoseconds limit,
                   const Caller& caller) const try {
  const std::string answer = lower_case(without_blanks(
      ask_command ? run_with(*ask_command, incident, std::chrono::ceil<std::chrono::seconds>(limit),
                             caller.cancellation)
                  : ask_at_terminal(incident, limit, caller)));
  return answer == "y" || answer == "yes";
} catch (const HostError& error) {
  caller.note(fmt::format("no answer, which means no: {}", error.what()));
  return false;
} catch (const Interrupted&) {
  return false;
}

void Contacts::alert(const Incident& incident, const Caller& caller) const try {
  if (alert_command) run_with(*alert_command, incident, alert_limit, caller.cancellation);
} catch (const std::runtime_error& error) {
  caller.note(fmt::format("--on-alert: {}", error.what()));
}

}  // namespace reprise
