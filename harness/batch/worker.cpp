#include "harness/batch/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <mutex>

#include "harness/batch/capacity.h"
#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// As the worker has them.
constexpr int assignment_descriptor = 3;
constexpr int answers_descriptor = 4;
constexpr int locks_descriptor = 5;

std::string cbor_of(const WorkData& data) {
  std::string bytes;
  WorkData::to_cbor(data, bytes);
  return bytes;
}

// Each message follows its size.
void send_answer(const WorkData& message) {
  static std::mutex one_at_a_time;  // a note may come from any thread
  const std::string bytes = cbor_of(message);
  const uint64_t size = bytes.size();
  const std::lock_guard lock(one_at_a_time);
  write_all(answers_descriptor,
            std::string(reinterpret_cast<const char*>(&size), sizeof size) + bytes);
}

WorkData reply_data(const WorkReply& reply) {
  WorkData data{{"result", reply.result}, {"wall", reply.wall.count()}};
  if (const auto& failure = reply.failure) {
    data["failure"] = {failure->status, failure->message, failure->disk_full};
  }
  return data;
}

WorkerMessage message_from(WorkData data) {
  if (data.is_string()) return data.get<std::string>();
  WorkReply reply{.result = std::move(data.at("result")),
                  .wall = std::chrono::duration<double>(data.at("wall").get<double>())};
  if (const WorkData& failure = data["failure"]; !failure.is_null()) {
    reply.failure = Failure{failure.at(0), failure.at(1), failure.at(2)};
  }
  return reply;
}

}  // namespace

WorkReply carry_out(const Work& work, const WorkData& order, const Caller& caller) {
  caller.cancellation.check();
  const auto began = std::chrono::steady_clock::now();
  WorkReply reply;
  try {
    reply.result = work.perform(order, caller);
  } catch (const std::exception&) {
    // A signal to a whole job reaches QEMU too, and that is no failure of the work.
    caller.cancellation.check();
    reply.failure = current_failure();
  }
  reply.wall = std::chrono::steady_clock::now() - began;
  return reply;
}

Worker::Worker(const Assignment& assignment, const LockSet* locks) : log_(assignment.log) {
  const Descriptor orders = make_memory_file("assignment");
  write_all(orders.get(), cbor_of({{"work", assignment.work->name},
                                   {"orders", assignment.orders},
                                   {"has_log", log_.has_value()}}));
  checked(::lseek(orders.get(), 0, SEEK_SET), "rewind a worker's orders");
  const Descriptor log = log_ ? open_file(*log_, O_WRONLY | O_CREAT | O_TRUNC) : Descriptor();
  Pipe answers = make_pipe();
  // This link stays the same build even if another is installed meanwhile.
  Program program{.arguments = {"/proc/self/exe", std::string(worker_argument)},
                  .descriptors = {{STDERR_FILENO, log ? log.get() : STDERR_FILENO},
                                  {assignment_descriptor, orders.get()},
                                  {answers_descriptor, answers.write_end.get()}}};
  if (locks != nullptr) program.descriptors[locks_descriptor] = locks->descriptor();

  Pipe until_exec = make_pipe();
  process_ = std::make_unique<Process>(program);
  answers_ = std::move(answers.read_end);
  // Before its exec the child has our signal handler, which would swallow an interrupt.
  until_exec.write_end.close();
  read_to_end(until_exec.read_end.get());
}

std::vector<WorkerMessage> Worker::receive() {
  std::array<char, 64 * kib> buffer;
  for (pollfd ready{answers_.get(), POLLIN, 0}; !status_ && ::poll(&ready, 1, 0) > 0;) {
    const size_t count = read_some(answers_.get(), buffer);
    unread_.append(buffer.data(), count);
    if (count == 0) status_ = process_->wait();
  }
  if (status_ && log_) remove_if_empty(*log_);

  std::vector<WorkerMessage> messages;
  std::string_view rest = unread_;
  for (uint64_t size = 0; rest.size() >= sizeof size; rest.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    if (rest.size() - sizeof size < size) break;
    messages.push_back(message_from(WorkData::from_cbor(rest.substr(sizeof size, size))));
  }
  unread_.erase(0, unread_.size() - rest.size());
  return messages;
}

void Worker::interrupt() const {
  ::kill(process_->pid(), SIGINT);
}

void Worker::stop() noexcept try {
  constexpr std::chrono::seconds time_to_wind_up{1};
  if (status_) return;
  interrupt();
  if (process_->wait_for(time_to_wind_up)) return;
  ::kill(process_->pid(), SIGKILL);
  process_->wait();
} catch (const HostError&) {
  return;  // the end of `process_` kills it all the same
}

uint64_t Worker::held_bytes() {
  constexpr std::chrono::milliseconds freshness{200};
  const auto now = std::chrono::steady_clock::now();
  if (now - measured_at_ >= freshness) {
    held_bytes_ = held_memory_bytes(process_->pid());
    measured_at_ = now;
  }
  return held_bytes_;
}

WorkData read_assignment() {
  if (::fcntl(answers_descriptor, F_GETFD) < 0) {
    throw InputError("only Reprise itself starts a worker; --help lists the commands");
  }
  return WorkData::from_cbor(read_to_end(assignment_descriptor));
}

void do_assignment(const WorkData& assignment, std::span<const Work* const> works, Caller caller) {
  const auto work = std::ranges::find(works, assignment.at("work").get<std::string>(), &Work::name);
  REPRISE_ASSERT(work != works.end());
  const bool has_log = assignment.at("has_log");
  if (!has_log) caller.note = [](std::string_view text) { send_answer(text); };
  try {
    for (const WorkData& order : assignment.at("orders")) {
      const WorkReply reply = carry_out(**work, order, caller);
      if (has_log && reply.failure) caller.note(reply.failure->message);
      send_answer(reply_data(reply));
    }
  } catch (const Interrupted&) {
    return;  // the orders that have no reply are still to do
  }
}

void remove_if_empty(const fs::path& log) {
  if (std::error_code ignored; fs::is_empty(log, ignored)) fs::remove(log);
}

}  // namespace reprise
