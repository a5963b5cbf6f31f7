#include "harness/guest/relay.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "harness/guest/machine.h"
#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise::guest {
namespace {

enum class WithoutReader : uint8_t { stop, discard };

// Both descriptors block, so a write is whole unless its reader has gone.
void copy(const Descriptor& from, Descriptor to, WithoutReader policy) {
  std::array<char, 64 * kib> buffer;
  for (ssize_t count = 0; (count = ::read(from.get(), buffer.data(), buffer.size())) > 0;) {
    if (!to || ::write(to.get(), buffer.data(), count) == count) continue;
    if (policy == WithoutReader::stop) return;
    to.close();
  }
}

void start_copying(Descriptor from, Descriptor to, WithoutReader policy) {
  std::thread thread(copy, std::move(from), std::move(to), policy);
  const sched_param priority{daemon_priority + 1};
  ::pthread_setschedparam(thread.native_handle(), SCHED_FIFO, &priority);
  thread.detach();
}

Pipe make_command_pipe() {
  Pipe pipe = make_pipe();
  checked(::fchmod(pipe.read_end.get(), 0666), "open up a pipe");
  return pipe;
}

}  // namespace

Relay relay_input() {
  Pipe inner = make_pipe();
  Pipe outer = make_command_pipe();
  checked(::fcntl(inner.write_end.get(), F_SETFL, O_NONBLOCK), "set up standard input");
  start_copying(std::move(inner.read_end), std::move(outer.write_end), WithoutReader::stop);
  return {std::move(inner.write_end), std::move(outer.read_end)};
}

Relay relay_output() {
  Pipe inner = make_pipe();
  Pipe outer = make_command_pipe();
  start_copying(std::move(outer.read_end), std::move(inner.write_end), WithoutReader::discard);
  return {std::move(inner.read_end), std::move(outer.write_end)};
}

}  // namespace reprise::guest
