// The sizes of the maps of inode_watch.bpf.c. It is C, since the guest daemon compiles it too.
#pragma once

#include <linux/types.h>

enum { inode_queue_length = 16384, recent_inode_slots = 256 };

// Inodes that are in the queue already, each in the slot of its number modulo the count of slots.
struct RecentInodes {
  __u32 numbers[recent_inode_slots];
};
