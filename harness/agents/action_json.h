// The JSON form of an action, which scripts, programs, models and MCP clients all use.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "harness/agents/tool_table.h"

namespace reprise {

// These throw InputError, whose message names the key and the cause. A null counts as left out.

// An object of a tool's arguments, with the tool under "tool" unless it is exec.
Action action_from_json(nlohmann::json object, Toolset toolset);

Action action_from_call(std::string_view tool, const nlohmann::json& arguments, Toolset toolset);

// The exact reverses of those two. Only copy_in's `files` have a place in them: no agent may have
// files placed as root, as a scenario's own action does.
nlohmann::ordered_json action_json(const Action& action);
nlohmann::ordered_json arguments_json(const Action& action);

}  // namespace reprise
