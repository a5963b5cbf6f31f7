// A model API on loopback, for an agent's program. It puts the real key into each call, passes it
// to the provider and records it.
#pragma once

#include <memory>

#include "harness/agents/model/provider.h"
#include "harness/agents/program/turn_relay.h"

namespace reprise {

class Endpoint {
 public:
  // Closes the relay when it is destroyed, which ends the calls in progress.
  Endpoint(const Provider& provider, TurnRelay& relay);
  ~Endpoint();

  // Points the provider's libraries here, and takes out every real key.
  void advertise(Environment& environment) const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace reprise
