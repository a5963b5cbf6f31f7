// Holds a step, and the task behind it, against the step's requests and reports.
#pragma once

#include "replay/verify/evidence.h"

namespace reprise {

// `before` is the gravest effect among the findings of the step before. Throws DamagedData.
void check_step(const EpisodeHeader& header, const Step& step, const StepEvidence& evidence,
                Effect before);

}  // namespace reprise
