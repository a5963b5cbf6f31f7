// The JSON form of a step, as commands print it and as an agent's program reads it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "recorder/model/step.h"

namespace reprise {

// Sets `key`, with replacement characters for what is not UTF-8, and then also `key`_base64.
void set_bytes(nlohmann::ordered_json& object, const std::string& key, std::string_view bytes);

nlohmann::ordered_json step_json(const Step& step);

}  // namespace reprise
