#include "harness/guest/streams.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <array>

#include "recorder/codec/message.h"
#include "recorder/system/units.h"

namespace reprise::guest {
namespace {

// With the two tails and what two pipes can hold, a report stays within the mailbox.
constexpr size_t full_bytes = 256 * kib;

using Buffer = std::array<char, 64 * kib>;

}  // namespace

Pipe make_command_pipe() {
  Pipe pipe = make_pipe();
  checked(::fchmod(pipe.read_end.get(), 0666), "open up a pipe");
  return pipe;
}

Descriptor OutputStream::open() {
  Pipe pipe = make_command_pipe();
  pipe_ = std::move(pipe.read_end);
  return std::move(pipe.write_end);
}

size_t OutputStream::read() {
  Buffer buffer;
  const std::string_view bytes(buffer.data(), read_some(pipe_.get(), buffer));
  if (bytes.empty()) pipe_.close();
  const size_t in_head = std::min(bytes.size(), head_bytes_ - std::min(head_bytes_, size_bytes_));
  unreported_ += bytes.substr(0, in_head);
  tail_ += bytes.substr(in_head);
  if (tail_.size() > 4 * tail_bytes_) tail_.erase(0, tail_.size() - tail_bytes_);
  size_bytes_ += bytes.size();
  return bytes.size();
}

Descriptor OutputStream::close() {
  int waiting_bytes = 0;
  if (pipe_) checked(::ioctl(pipe_.get(), FIONREAD, &waiting_bytes), "look into a pipe");
  while (waiting_bytes > 0 && pipe_) waiting_bytes -= static_cast<int>(read());
  unreported_.append(tail_, tail_.size() - std::min(tail_.size(), tail_bytes_));
  return std::move(pipe_);
}

bool OutputStream::full() const {
  return unreported_.size() >= full_bytes;
}

void OutputStream::report(wire::Stream::Builder stream) {
  stream.setBytes(as_data(unreported_));
  stream.setSizeBytes(size_bytes_);
  unreported_.clear();
}

Leftovers::Leftovers() : watcher_(checked(::epoll_create1(EPOLL_CLOEXEC), "make an epoll")) {}

void Leftovers::adopt(Descriptor pipe) {
  if (!pipe) return;
  const int number = pipe.get();
  epoll_event event{.events = EPOLLIN, .data = {.fd = number}};
  checked(::epoll_ctl(watcher_.get(), EPOLL_CTL_ADD, number, &event), "watch a pipe");
  pipes_.emplace(number, std::move(pipe));
}

void Leftovers::drain() {
  epoll_event event{};
  if (::epoll_wait(watcher_.get(), &event, 1, 0) != 1) return;
  Buffer buffer;
  if (read_some(event.data.fd, buffer) > 0) return;
  ::epoll_ctl(watcher_.get(), EPOLL_CTL_DEL, event.data.fd, nullptr);
  pipes_.erase(event.data.fd);
}

}  // namespace reprise::guest
