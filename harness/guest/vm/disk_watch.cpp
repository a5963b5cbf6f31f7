#include "harness/guest/vm/disk_watch.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/fanotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "recorder/ebpf/inode_watch.h"
#include "recorder/system/errors.h"

extern "C" const char reprise_inode_watch[], reprise_inode_watch_end[];

namespace reprise::guest {
namespace {

// The kernel's default, past which it drops events and reports an overflow.
constexpr size_t name_queue_length = 16384;

// An event has one record: the folder's handle, and then the name. A handle of ext4's starts with
// the inode's number.
LayerWatch::Name name_of(const fanotify_event_metadata& event) {
  const auto* record = reinterpret_cast<const fanotify_event_info_fid*>(&event + 1);
  const auto* handle = reinterpret_cast<const file_handle*>(record->handle);
  const auto* bytes = reinterpret_cast<const char*>(handle + 1);
  uint32_t folder_inode = 0;
  std::memcpy(&folder_inode, bytes, sizeof folder_inode);
  return {folder_inode, bytes + handle->handle_bytes};
}

class DiskWatch final : public LayerWatch {
 public:
  explicit DiskWatch(const std::filesystem::path& folder)
      : folder_(open_file(folder, O_RDONLY)),
        names_(checked(::fanotify_init(FAN_REPORT_DFID_NAME | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY),
                       "watch the disk's names")) {
    checked(::fanotify_mark(names_.get(), FAN_MARK_ADD | FAN_MARK_FILESYSTEM,
                            FAN_CREATE | FAN_DELETE | FAN_MOVE | FAN_ONDIR, folder_.get(), nullptr),
            "watch the disk's names");
    attach_program();

    // The program would hear nothing if a kernel's compiler had inlined the function that it hooks.
    const Stamp stamp = stamp_of(folder_.get(), ".").value_or(Stamp{});
    checked(::fchmod(folder_.get(), stamp.mode), "test the watch on the disk");
    std::vector<uint64_t> inodes;
    take_inodes(inodes);
    REPRISE_ASSERT(std::ranges::count(inodes, stamp.inode) > 0);
  }

  std::optional<Writes> take() override {
    // This write-protects shared mappings, so that the next store through one sets the file's time.
    // With DAX nothing less does. On the host's disk, ContentReader does it file by file.
    ::syncfs(folder_.get());
    Writes writes;
    const bool has_all_inodes = take_inodes(writes.inodes);
    const bool has_all_names = take_names(writes.names);
    if (!has_all_inodes || !has_all_names) return std::nullopt;
    return writes;
  }

 private:
  void attach_program() {
    bpf_object* object = ::bpf_object__open_mem(
        reprise_inode_watch, reprise_inode_watch_end - reprise_inode_watch, nullptr);
    const bool attached = object != nullptr && ::bpf_object__load(object) == 0 &&
                          ::bpf_program__attach(::bpf_object__next_program(object, nullptr));
    checked(attached ? 0 : -1, "watch the disk's inodes");
    inode_queue_ = ::bpf_object__find_map_fd_by_name(object, "queue");
    recent_inodes_ = ::bpf_object__find_map_fd_by_name(object, "recent");
    // libbpf has read the kernel's types into megabytes of heap, which every fork would pay for.
    ::malloc_trim(0);
  }

  // Other CPUs can fill a queue as fast as this one empties it, so both of these stop after one
  // round. They return false if the kernel may have dropped something.
  bool take_inodes(std::vector<uint64_t>& inodes) const {
    uint32_t number = 0;
    while (inodes.size() < inode_queue_length &&
           ::bpf_map_lookup_and_delete_elem(inode_queue_, nullptr, &number) == 0) {
      inodes.push_back(number);
    }
    if (inodes.empty()) return true;
    // Up to here the program stays silent about these inodes, so the caller looks at them
    // afterwards.
    const uint32_t only = 0;
    const RecentInodes none{};
    checked(::bpf_map_update_elem(recent_inodes_, &only, &none, BPF_ANY),
            "watch the disk's inodes");
    return inodes.size() < inode_queue_length;
  }

  bool take_names(std::vector<Name>& names) const {
    alignas(fanotify_event_metadata) std::array<char, 4096> buffer;
    while (names.size() <= name_queue_length) {
      ssize_t bytes_left = ::read(names_.get(), buffer.data(), buffer.size());
      if (bytes_left < 0) return errno == EAGAIN;
      for (auto* event = reinterpret_cast<fanotify_event_metadata*>(buffer.data());
           FAN_EVENT_OK(event, bytes_left); event = FAN_EVENT_NEXT(event, bytes_left)) {
        if ((event->mask & FAN_Q_OVERFLOW) != 0) return false;
        names.push_back(name_of(*event));
      }
    }
    return false;
  }

  Descriptor folder_;
  Descriptor names_;
  int inode_queue_ = -1;  // libbpf owns these two
  int recent_inodes_ = -1;
};

}  // namespace

std::unique_ptr<LayerWatch> watch_disk(const std::filesystem::path& folder) {
  return std::make_unique<DiskWatch>(folder);
}

}  // namespace reprise::guest
