// The JSON form of a step, as commands print it and as an agent's program reads it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "recorder/model/step.h"

namespace reprise {

nlohmann::ordered_json step_json(const Step& step);

}  // namespace reprise
