// The names of the flags and constants that syscalls take.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace reprise {

// A number has this name if its bits under the mask are the value.
struct Symbol {
  std::string_view name;
  uint64_t value = 0;
  uint64_t mask = 0;
};

// Where masks overlap, the first symbol that matches takes the bits.
using Symbols = std::initializer_list<Symbol>;

namespace symbols {

// Files.
extern const Symbols open_flags, resolve_flags, descriptor_flags, close_on_exec, close_range_flags,
    memfd_flags, at_flags, unlink_flags, rename_flags, access_modes, access_flags, file_types,
    statx_fields, xattr_flags, fcntl_commands, ioctl_requests, flock_operations, seek_origins,
    rw_flags, splice_flags, fallocate_modes, file_advice, mount_flags, unmount_flags,
    epoll_operations, inotify_events;

// Processes and signals.
extern const Symbols clone_options, wait_options, wait_targets, child_events, mask_changes,
    action_flags, prctl_options, arch_prctl_options, resources, futex_operations, ptrace_requests;

// Sockets.
extern const Symbols address_families, socket_types, socket_flags, shutdown_modes, message_flags,
    socket_levels, socket_options, ip_options, ipv6_options, tcp_options;

// The rest.
extern const Symbols protections, map_flags, remap_flags, memory_advice, clocks, timer_flags,
    random_flags, ipc_calls;

}  // namespace symbols
}  // namespace reprise
