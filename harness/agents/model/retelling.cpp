#include "harness/agents/model/retelling.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/agents/action_json.h"
#include "recorder/codec/text.h"
#include "recorder/model/names.h"

namespace reprise {

void retell(std::span<const PastStep> history, const std::string& instruction,
            const AgentView& view, Chat& chat) {
  for (size_t index = 0; index < history.size(); ++index) {
    const auto& [messages, step] = history[index];
    std::string said;
    for (const auto& [role, text] : messages) {
      if (role == Role::assistant) said += (said.empty() ? "" : "\n") + to_utf8(text);
      if (role == Role::user && text != instruction && !text.empty())
        chat.add_user_text(to_utf8(text));
    }
    if (step.action.tool == Tool::terminal) {
      chat.add_user_text("A person worked at a terminal of the machine:\n" + step_text(step, view));
      continue;
    }
    // Of a step that the policy undid, the agent saw only that.
    const bool undone = index + 1 < history.size() && is_policys_rollback(history[index + 1].step);
    const Step& shown = undone ? history[++index].step : step;
    const std::string id = fmt::format("step_{}", step.index);
    const std::string arguments =
        arguments_json(step.action).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    chat.add_call(said, {id, std::string(name_of(step.action.tool)), arguments});
    chat.add_results({{id, step_text(shown, view), step_failed(shown)}});
  }
}

}  // namespace reprise
