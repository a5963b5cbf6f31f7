// The doorbell and the mailbox, version 1: how the daemon in a tcg guest reaches the probe.
//
// The daemon puts its report in the mailbox and executes three kinds of marked NOP: one `ring`,
// `landing_count` of `landing`, and one `fetch`. At the ring the probe holds the CPU until the host
// has answered, so no guest time passes. At the fetch it writes the answer to the mailbox. A
// machine that is being saved comes to rest on a landing, and so asks anew for its answer when
// restored.
#pragma once

#include <array>
#include <cstdint>

#include "recorder/system/units.h"

namespace reprise {

inline constexpr uint8_t doorbell_version = 1;
inline constexpr int landing_count = 14;
inline constexpr uint64_t instructions_per_landing = 2;  // the marker, and a jump to the next

enum class Marker : uint8_t { ring = 1, landing = 2, fetch = 3 };

// nopl with a displacement of "RP", the version and the marker.
inline constexpr std::array<uint8_t, 7> marker_prefix = {
    0x0f, 0x1f, 0x84, 0x00, 'R', 'P', doorbell_version};

// The mailbox is guest RAM that the kernel is told to leave alone. It holds the message's size as
// eight bytes, then the message.
inline constexpr uint64_t mailbox_address = 8 * mib;
inline constexpr uint64_t mailbox_bytes = 4 * mib;
inline constexpr uint64_t max_message_bytes = mailbox_bytes - sizeof(uint64_t);

}  // namespace reprise
