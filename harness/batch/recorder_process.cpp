#include "harness/batch/recorder_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "harness/batch/capacity.h"
#include "harness/store/store.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr int signal_status = 128;

std::string last_message(const fs::path& log) {
  constexpr off_t max_bytes = 4096;
  constexpr std::string_view prefix = "\nreprise: ";
  const Descriptor file = open_file(log, O_RDONLY);
  ::lseek(file.get(), -max_bytes, SEEK_END);  // a shorter file is read from its start
  std::string text = "\n" + read_to_end(file.get());
  const size_t start = text.rfind(prefix);
  text.erase(0, start == std::string::npos ? 1 : start + prefix.size());
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

std::string describe_end(int status, const fs::path& log) {
  if (status > signal_status) {
    return "the recorder died of signal " + std::to_string(status - signal_status);
  }
  const std::string message = fs::exists(log) ? last_message(log) : "";
  return message.empty() ? "the recorder exited with status " + std::to_string(status) : message;
}

}  // namespace

void remove_if_empty(const fs::path& log) {
  if (std::error_code ignored; fs::is_empty(log, ignored)) fs::remove(log);
}

// On a disk that is full to the last byte, the recorder cannot even log the cause. On one that is
// nearly so, it has cleared away what it was writing.
std::optional<std::string> explain_full_disk(std::string_view failure, const fs::path& folder) {
  constexpr std::string_view cure = "Make room, and the same command resumes";
  constexpr uint64_t least_useful_bytes = 256 * kib;
  for (const fs::path& place : {folder, Store::default_root()}) {
    std::error_code unknown;
    if (fs::space(place, unknown).available < least_useful_bytes) {
      return fmt::format("the disk of {} is full. {}", place.string(), cure);
    }
  }
  // What a set-up or a health check printed is about the guest's disk.
  const std::string_view own_words = failure.substr(0, failure.find("the scenario's "));
  for (const char* sign : {"No space left on device", "Disk quota exceeded", "disk is full"}) {
    if (own_words.find(sign) != std::string_view::npos) return fmt::format("{}. {}", failure, cure);
  }
  return std::nullopt;
}

RecorderProcess::RecorderProcess(std::vector<std::string> arguments, fs::path log,
                                 const LockSet& locks)
    : log_(std::move(log)) {
  // This link stays the same build even if another is installed meanwhile.
  arguments.insert(arguments.begin(), "/proc/self/exe");
  const Descriptor errors = open_file(log_, O_WRONLY | O_CREAT | O_TRUNC);
  Pipe until_exec = make_pipe();
  process_ = std::make_unique<Process>(
      Program{.arguments = std::move(arguments),
              .descriptors = {{STDERR_FILENO, errors.get()}, {3, locks.descriptor()}}});
  // Before its exec the child has our signal handler, which would swallow an interrupt.
  until_exec.write_end.close();
  read_to_end(until_exec.read_end.get());
}

void RecorderProcess::interrupt() const {
  ::kill(process_->pid(), SIGINT);
}

void RecorderProcess::stop() {
  constexpr std::chrono::seconds time_to_wind_up{1};
  interrupt();
  if (process_->wait_for(time_to_wind_up)) return;
  ::kill(process_->pid(), SIGKILL);
  process_->wait();
}

uint64_t RecorderProcess::held_bytes() {
  constexpr std::chrono::milliseconds freshness{200};
  const auto now = std::chrono::steady_clock::now();
  if (now - measured_at_ >= freshness) {
    held_bytes_ = held_memory_bytes(process_->pid());
    measured_at_ = now;
  }
  return held_bytes_;
}

std::optional<RecorderEnd> RecorderProcess::poll() {
  const std::optional<int> status = process_->wait_for({});
  if (!status) return std::nullopt;
  RecorderEnd end{*status, describe_end(*status, log_)};
  remove_if_empty(log_);
  return end;
}

}  // namespace reprise
