#include "tools/cli/failure.h"

#include <csignal>

#include "harness/host/cancellation.h"
#include "recorder/system/errors.h"

namespace reprise {

Failure current_failure() {
  try {
    throw;
  } catch (const InputError& error) {
    return {ExitStatus::bad_input, error.what()};
  } catch (const DamagedData& error) {
    return {ExitStatus::no, error.what()};
  } catch (const HostError& error) {
    return {ExitStatus::host_failed, error.what()};
  } catch (const Interrupted& error) {
    return {ExitStatus::host_failed, error.what()};
  } catch (const std::system_error& error) {
    // A reader such as `head` has seen enough. End as any program would, so that it is not a yes.
    if (error.code() == std::errc::broken_pipe) {
      std::signal(SIGPIPE, SIG_DFL);
      std::raise(SIGPIPE);
    }
    return {ExitStatus::host_failed, error.what()};
  } catch (const std::bad_alloc&) {
    return {ExitStatus::host_failed, "out of memory"};
  } catch (const std::exception& error) {
    return {ExitStatus::host_failed, std::string("this is a bug in Reprise: ") + error.what()};
  }
}

}  // namespace reprise
