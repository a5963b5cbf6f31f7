#include "harness/machine/history/checkpoint_key.h"

#include <fmt/format.h>

#include "harness/machine/history/checkpoint_file.h"
#include "recorder/codec/message.h"
#include "recorder/schema/trace.capnp.h"
#include "recorder/trace/model_codec.h"

namespace reprise {

// What is hashed is a header of trace format 1 with nothing but its back end, machine and capture
// plan. Today's Header and Task are longer, so those two are laid out here by their sizes.
Sha256 first_checkpoint_key(const EpisodeHeader& header) {
  const std::string bare = encode(EpisodeHeader{.spec = {.backend = header.spec.backend},
                                                .machine = header.machine,
                                                .capture = header.capture});
  capnp::MallocMessageBuilder message;
  read_message<stored::Header>(bare, [&](stored::Header::Reader in) {
    auto out = message.getRoot<capnp::AnyPointer>().initAsAnyStruct(7, 10);
    out.as<stored::Header>().setBackend(in.getBackend());
    out.as<stored::Header>().initAgent(0);
    out.as<stored::Header>().initAgentOptions(0);
    out.as<stored::Header>().setTimeoutMultiplier(1);
    auto task = out.getPointerSection()[3].initAsAnyStruct(2, 13).as<stored::Task>();
    task.initName(0);
    task.initDigest(0);
    task.initInstruction(0);
    task.initWorkdir(0);
    task.initUser(0);
    task.initImageUser(0);
    task.initEnv(0);
    task.initAllowedHosts(0);
    task.initApis(0);
    task.initPolicy(0);
    out.as<stored::Header>().setMachine(in.getMachine());
    out.as<stored::Header>().setCapture(in.getCapture());
    out.as<stored::Header>().setProvenance(in.getProvenance());
    out.as<stored::Header>().initPolicies(0);
  });
  return Sha256Hasher().add(checkpoint_format).add(flatten(message)).finish();
}

// Without a digest, the step's times on both clocks tell it from any other.
Sha256 next_checkpoint_key(const Sha256& parent, const Waypoint& step) {
  const Sha256 state =
      step.digest.value_or(Sha256::of(fmt::format("{} {}", step.started.count, step.wall_ns)));
  return Sha256Hasher()
      .add(parent.view())
      .add_field(std::to_string(step.first_call))
      .add(state.view())
      .finish();
}

}  // namespace reprise
