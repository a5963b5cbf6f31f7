#include "harness/guest/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise::guest {
namespace {

constexpr size_t buffer_bytes = 64 * kib;

// What the largest pipe and the relay can hold. A background process may write without end.
constexpr size_t max_waiting_bytes = 1 * mib + 2 * buffer_bytes;

// For a relay that waits for the lock of its pipe.
constexpr int relay_patience_ms = 2000;

Pipe make_open_pipe() {
  Pipe pipe = make_pipe();
  checked(::fchmod(pipe.read_end.get(), 0666), "open up a pipe");
  return pipe;
}

}  // namespace

Descriptor InputStream::open(Platform& platform) {
  Pipe inner = make_pipe();
  Pipe outer = make_open_pipe();
  checked(::fcntl(inner.write_end.get(), F_SETFL, O_NONBLOCK), "set up standard input");
  platform.relay({std::move(inner.read_end), std::move(outer.write_end)});
  pipe_ = std::move(inner.write_end);
  return std::move(outer.read_end);
}

void InputStream::add(std::string_view bytes, bool last) {
  bytes_.erase(0, std::exchange(sent_bytes_, 0));
  bytes_ += bytes;
  complete_ = last;
  write();
}

void InputStream::write() {
  const ssize_t count = ::write(pipe_.get(), &bytes_[sent_bytes_], unsent_bytes());
  const bool reader_gone = count < 0 && errno != EAGAIN;
  if (count > 0) sent_bytes_ += count;
  if (reader_gone || (unsent_bytes() == 0 && complete_)) *this = {};
}

Descriptor OutputStream::open(Platform& platform) {
  Pipe inner = make_pipe();
  Pipe outer = make_open_pipe();
  Pipe wanted = make_pipe();
  platform.relay(
      {std::move(outer.read_end), std::move(inner.write_end), std::move(wanted.read_end)});
  pipe_ = std::move(inner.read_end);
  wanted_ = std::move(wanted.write_end);
  return std::move(outer.write_end);
}

void OutputStream::read() {
  std::array<char, buffer_bytes> buffer;
  const ssize_t count = ::read(pipe_.get(), buffer.data(), buffer.size());
  if (count <= 0) {
    // A program can discard a terminal's output after the daemon has seen that there is some.
    if (count == 0 || errno != EAGAIN) pipe_.close();
    return;
  }
  const std::string_view bytes(buffer.data(), count);
  const size_t in_head = std::min(bytes.size(), head_bytes_ - std::min(head_bytes_, size_bytes_));
  head_ += bytes.substr(0, in_head);
  add_to_tail(bytes.substr(in_head));
  size_bytes_ += bytes.size();
}

void OutputStream::add_to_tail(std::string_view bytes) {
  const size_t appended = std::min(bytes.size(), tail_bytes_ - tail_.size());
  tail_ += bytes.substr(0, appended);
  bytes.remove_prefix(appended);
  while (!bytes.empty() && !tail_.empty()) {
    const size_t count = bytes.copy(&tail_[tail_start_], tail_.size() - tail_start_);
    tail_start_ = (tail_start_ + count) % tail_.size();
    bytes.remove_prefix(count);
  }
}

void OutputStream::close(Platform& platform) {
  const uint64_t most_bytes = size_bytes_ + max_waiting_bytes;
  const int patience_ms = wanted_ ? relay_patience_ms : 0;
  wanted_.close();
  pollfd waiting{pipe_.get(), POLLIN, 0};
  const auto more_comes = [&] { return ::poll(&waiting, 1, patience_ms) > 0; };
  while (pipe_ && size_bytes_ < most_bytes &&
         (more_comes() || (platform.wait_for_relays() && more_comes()))) {
    read();
  }
  pipe_.close();
}

void OutputStream::pass_head(Output& output) {
  if (output.kept.empty()) {
    output.kept.swap(head_);
  } else {
    output.kept += std::exchange(head_, {});
  }
  output.size_bytes = size_bytes_;
}

void OutputStream::pass_all(Output& output) {
  pass_head(output);
  const std::string tail = std::exchange(tail_, {});
  output.kept.append(tail, tail_start_).append(tail, 0, tail_start_);
  size_bytes_ = tail_start_ = 0;
}

}  // namespace reprise::guest
