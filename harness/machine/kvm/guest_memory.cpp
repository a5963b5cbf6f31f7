#include "harness/machine/kvm/guest_memory.h"

#include <fcntl.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "recorder/digest/page_tree.h"
#include "recorder/digest/written_pages.h"
#include "recorder/system/errors.h"

namespace reprise::kvm {
namespace {

std::filesystem::path folder_of(pid_t process) {
  return "/proc/" + std::to_string(process);
}

}  // namespace

GuestMemory::GuestMemory(pid_t qemu)
    : memory_(open_file(folder_of(qemu) / "mem", O_RDWR)),
      pagemap_(open_file(folder_of(qemu) / "pagemap", O_RDONLY)),
      regions_{locate_mapping(folder_of(qemu), ram_descriptor),
               locate_mapping(folder_of(qemu), disk_descriptor)} {}

void GuestMemory::give_changed(const PageSink& sink) {
  std::string page(page_bytes, '\0');
  for (uint64_t first = 0; const auto& [address, size_bytes] : regions_) {
    for (const size_t index : private_pages(pagemap_.get(), address, size_bytes)) {
      const auto offset = static_cast<off_t>(address + index * page_bytes);
      if (::pread(memory_.get(), page.data(), page_bytes, offset) != std::ssize(page)) {
        throw HostError("cannot read the guest's memory from QEMU");
      }
      if (note(first + index, page)) sink(first + index, page);
    }
    first += first_disk_page;
  }
}

void GuestMemory::write(uint64_t number, std::string_view page) {
  const uint64_t region = number / first_disk_page;
  const uint64_t offset = number % first_disk_page * page_bytes;
  if (region >= regions_.size() || offset >= regions_[region].size_bytes) {
    throw DamagedData("a checkpoint's page is not this machine's");
  }
  const auto address = static_cast<off_t>(regions_[region].address + offset);
  if (::pwrite(memory_.get(), page.data(), page.size(), address) != std::ssize(page)) {
    throw HostError("cannot write the guest's memory to QEMU");
  }
  note(number, page);
}

// Returns whether the page differs from when it was last noted.
bool GuestMemory::note(uint64_t number, std::string_view page) {
  const XXH128_hash_t hash = XXH3_128bits(page.data(), page.size());
  const std::array words{hash.low64, hash.high64};
  return std::exchange(hashes_[number], words) != words;
}

}  // namespace reprise::kvm
