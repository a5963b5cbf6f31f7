#include "harness/batch/failure.h"

#include "harness/host/cancellation.h"
#include "recorder/system/errors.h"

namespace reprise {

void Failure::rethrow() const {
  if (status == ExitStatus::bad_input) throw InputError(message);
  if (status == ExitStatus::no) throw DamagedData(message);
  if (disk_full) throw DiskFull(message);
  throw HostError(message);
}

Failure current_failure() {
  try {
    throw;
  } catch (const InputError& error) {
    return {ExitStatus::bad_input, error.what()};
  } catch (const DamagedData& error) {
    return {ExitStatus::no, error.what()};
  } catch (const DiskFull& error) {
    return {.message = error.what(), .disk_full = true};
  } catch (const HostError& error) {
    return {.message = error.what()};
  } catch (const Interrupted& error) {
    return {.message = error.what()};
  } catch (const std::system_error& error) {
    const int number = error.code().value();
    return {.message = error.what(), .disk_full = number == ENOSPC || number == EDQUOT};
  } catch (const std::bad_alloc&) {
    return {.message = "out of memory"};
  } catch (const std::exception& error) {
    return {.message = std::string("this is a bug in Reprise: ") + error.what()};
  }
}

}  // namespace reprise
