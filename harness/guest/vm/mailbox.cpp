#include "harness/guest/vm/mailbox.h"

#include <fcntl.h>

#include <cstring>

#include "recorder/probe/doorbell.h"
#include "recorder/system/descriptor.h"
#include "recorder/system/files.h"

namespace reprise::guest {
namespace {

// The jump ends QEMU's translation block, so each marker starts one.
template <Marker Which, int Count = 1>
void execute() {
  static_assert(marker_prefix == std::array<uint8_t, 7>{0x0f, 0x1f, 0x84, 0x00, 'R', 'P', 1});
  asm volatile(
      ".rept %c1\n"
      "  jmp 1f\n"
      "1: .byte 0x0f, 0x1f, 0x84, 0x00, 0x52, 0x50, 1, %c0\n"
      ".endr" ::"i"(static_cast<int>(Which)),
      "i"(Count)
      : "memory");
}

// The machine's profile tells the kernel, too.
uint64_t read_ticks_per_ns() {
  constexpr std::string_view option = "tsc_early_khz=";
  const std::string line = read_file("/proc/cmdline");
  return std::stoull(line.substr(line.find(option) + option.size())) / 1'000'000;
}

}  // namespace

Mailbox::Mailbox()
    : memory_(open_file("/dev/mem", O_RDWR).get(), mailbox_bytes, PROT_READ | PROT_WRITE,
              MAP_SHARED, mailbox_address),
      ticks_per_ns_(read_ticks_per_ns()) {
  checked(::madvise(memory_.bytes().data(), mailbox_bytes, MADV_DONTFORK), "hide the mailbox");
}

std::string_view Mailbox::exchange(std::string_view report) {
  char* const size_field = memory_.bytes().data();
  char* const message = size_field + sizeof(uint64_t);
  uint64_t size_bytes = report.copy(message, max_message_bytes);
  std::memcpy(size_field, &size_bytes, sizeof size_bytes);

  execute<Marker::ring>();
  execute<Marker::landing, landing_count>();
  execute<Marker::fetch>();

  std::memcpy(&size_bytes, size_field, sizeof size_bytes);
  return {message, size_bytes};
}

}  // namespace reprise::guest
