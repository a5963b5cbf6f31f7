// Holds an episode's outcome and rewards against its last step.
#pragma once

#include "replay/verify/evidence.h"

namespace reprise {

struct LastStep {
  bool verified = false;  // it is the verifier's
  bool inherited = false;
  bool found_tampering = false;
  StepEvidence evidence;
};

// Throws DamagedData.
void check_seal(const EpisodeHeader& header, const Conclusion& seal, const LastStep& last);

}  // namespace reprise
