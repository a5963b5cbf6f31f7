// The `reprise` command: the list of subcommands, and the one place where errors become exit
// statuses.

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "harness/host/interrupt.h"
#include "recorder/system/errors.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

void declare_commands(Command& reprise) {
  declare_sql(reprise);
  declare_image(reprise);
  declare_scenario(reprise);
  declare_mcp(reprise);
  declare_export(reprise);
}

ExitStatus fail(ExitStatus status, std::string_view message) {
  print_error(message);
  return status;
}

ExitStatus run_reporting_errors(int argc, const char* const* argv) {
  try {
    const ExitStatus status = dispatch(argc, argv, declare_commands);
    checked(std::fflush(stdout), "write to standard output");
    return status;
  } catch (const InputError& error) {
    return fail(ExitStatus::bad_input, error.what());
  } catch (const DamagedData& error) {
    return fail(ExitStatus::no, error.what());
  } catch (const HostError& error) {
    return fail(ExitStatus::host_failed, error.what());
  } catch (const Interrupted& error) {
    return fail(ExitStatus::host_failed, error.what());
  } catch (const std::system_error& error) {
    // A reader such as `head` has seen enough.
    if (error.code() == std::errc::broken_pipe) return ExitStatus::done;
    return fail(ExitStatus::host_failed, error.what());
  } catch (const std::bad_alloc&) {
    return fail(ExitStatus::host_failed, "out of memory");
  } catch (const std::exception& error) {
    return fail(ExitStatus::host_failed, std::string("this is a bug in Reprise: ") + error.what());
  }
}

}  // namespace
}  // namespace reprise

int main(int argc, char** argv) {
  // A closed pipe and a file size limit are errors to handle, not reasons to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const reprise::ExitStatus status = reprise::run_reporting_errors(argc, argv);
  // Having wound up, die of the signal, so that a shell loop around us ends too.
  if (const int signal = reprise::interrupt_signal()) std::raise(signal);
  return static_cast<int>(status);
}
