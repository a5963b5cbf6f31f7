// Queues the number of each inode that ext4 updates, for the guest daemon's list of file changes.

#include "recorder/ebpf/inode_watch.h"
#include "recorder/ebpf/kernel.bpf.h"

// The kernel lets only a program under a licence that goes with the GPL read memory.
char licence[] SEC("license") = "Dual MIT/GPL";

struct {
  __uint(type, BPF_MAP_TYPE_QUEUE);
  __uint(max_entries, inode_queue_length);
  __type(value, __u32);
} queue SEC(".maps");

// With this, a file takes one place in the queue however often it is written.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct RecentInodes);
} recent SEC(".maps");

// Every new size, time, mode or owner reaches the disk through this function. The tracepoint
// ext4_mark_inode_dirty would miss extended attributes and flags.
SEC("fentry/ext4_mark_iloc_dirty")
int note_inode(const __u64* arguments) {
  const __u32 number = ((const struct inode*)arguments[1])->i_ino;
  const __u32 only = 0;
  struct RecentInodes* inodes = bpf_map_lookup_elem(&recent, &only);
  if (!inodes) return 0;
  __u32* slot = &inodes->numbers[number % recent_inode_slots];
  if (*slot == number) return 0;
  *slot = number;
  bpf_map_push_elem(&queue, &number, BPF_ANY);  // the daemon takes a full queue for a loss
  return 0;
}
