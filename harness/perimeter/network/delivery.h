// The Delivery of protocol.capnp.
#pragma once

#include <string>

#include "recorder/schema/protocol.capnp.h"
#include "recorder/system/guest_time.h"

namespace reprise {

struct Delivery {
  uint32_t connection = 0;
  uint32_t exchange = 0;
  std::string bytes;
  GuestNs pause;
  wire::Delivery::Then then = wire::Delivery::Then::WAIT;
};

}  // namespace reprise
