#include "replay/export/atif.h"

#include <map>
#include <nlohmann/json.hpp>

#include "harness/agents/action_json.h"
#include "harness/agents/step_text.h"
#include "harness/agents/tool_table.h"
#include "recorder/model/action_text.h"
#include "recorder/output/json_text.h"
#include "replay/report/episode_report.h"

namespace reprise {
namespace {

using nlohmann::ordered_json;

// What was said and spent between one step and the next.
struct Prelude {
  std::vector<Message> messages;
  std::string model;
  uint64_t replies = 0;
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;
  uint64_t cached_tokens = 0;
  uint64_t cache_write_tokens = 0;

  // Of a model call, or of another prelude.
  void add_tokens(const auto& spent) {
    input_tokens += spent.input_tokens;
    output_tokens += spent.output_tokens;
    cached_tokens += spent.cached_tokens;
    cache_write_tokens += spent.cache_write_tokens;
  }
};

// What the call and its result do not say already.
ordered_json step_extra(const TraceReader& trace, const Step& step) {
  ordered_json facts = recorded_step_json(trace, step);
  for (const char* said : {"tool", "command", "keys", "path", "intent", "stdout", "stderr"}) {
    facts.erase(said);
  }
  return facts;
}

class Trajectory {
 public:
  // `scripted` says that no model chose the actions.
  Trajectory(const TraceReader& trace, bool scripted) : trace_(&trace), scripted_(scripted) {}

  void add(const Message& message) {
    if (message.role == Role::system || message.role == Role::user) {
      begin(name_of(message.role))["message"] = message.text;
      return;
    }
    ordered_json& field =
        reply()[message.role == Role::reasoning ? "reasoning_content" : "message"];
    const std::string earlier = field.is_string() ? field.get<std::string>() : "";
    field = earlier.empty() ? message.text : earlier + "\n" + message.text;
  }

  void add(const Prelude& prelude) {
    reply_is_open_ = false;
    for (const Message& message : prelude.messages) add(message);
    if (prelude.replies == 0) return;
    ordered_json& step = reply();
    if (!prelude.model.empty()) step["model_name"] = prelude.model;
    step["llm_call_count"] = prelude.replies;
    step["metrics"] = {{"prompt_tokens", prelude.input_tokens},
                       {"completion_tokens", prelude.output_tokens},
                       {"cached_tokens", prelude.cached_tokens},
                       {"extra", {{"cache_creation_input_tokens", prelude.cache_write_tokens}}}};
  }

  // With no call of a model since the last action, it is a further call of that reply.
  void add(const Step& step) {
    const bool continues = !steps_.empty() && steps_.back().contains("metrics");
    ordered_json& target = continues ? steps_.back() : reply();
    if (scripted_) target["llm_call_count"] = 0;
    const std::string id = "step_" + std::to_string(step.index);
    target["tool_calls"].push_back({{"tool_call_id", id},
                                    {"function_name", name_of(step.action.tool)},
                                    {"arguments", arguments_json(step.action)}});
    target["observation"]["results"].push_back({{"source_call_id", id},
                                                {"content", step_text(step, {max_file_bytes})},
                                                {"extra", step_extra(*trace_, step)}});
  }

  // Only an agent calls tools in this format, so the step of anyone else is a message.
  void add_as_message(const Step& step) {
    const bool by_person = step.actor == Actor::person;
    ordered_json& target = begin(by_person ? "user" : "system");
    target["message"] = (by_person ? "$ " + action_text(step.action) + "\n" : "") +
                        step_text(step, {max_file_bytes});
    target["extra"] = step_extra(*trace_, step);
  }

  ordered_json take_steps() { return std::move(steps_); }

 private:
  ordered_json& begin(std::string_view source) {
    reply_is_open_ = source == "agent";
    steps_.push_back({{"step_id", steps_.size() + 1}, {"source", source}, {"message", ""}});
    return steps_.back();
  }

  ordered_json& reply() { return reply_is_open_ ? steps_.back() : begin("agent"); }

  const TraceReader* trace_;
  bool scripted_;
  bool reply_is_open_ = false;
  ordered_json steps_ = ordered_json::array();
};

std::map<uint32_t, Prelude> preludes_of(const TraceReader& trace) {
  std::map<uint32_t, Prelude> preludes;
  for (auto& [step, message] : trace.messages()) {
    preludes[step].messages.push_back(std::move(message));
  }
  trace.for_each_model_call([&](uint32_t step, const ModelCall& call) {
    if (call.status / 100 != 2) return;
    Prelude& prelude = preludes[step];
    prelude.model = call.model;
    ++prelude.replies;
    prelude.add_tokens(call);
  });
  return preludes;
}

bool holds_instruction(const std::map<uint32_t, Prelude>& preludes,
                       const std::string& instruction) {
  return !preludes.empty() &&
         std::ranges::any_of(preludes.begin()->second.messages, [&](const Message& message) {
           return message.role == Role::user && message.text.find(instruction) != std::string::npos;
         });
}

ordered_json atif_agent(const EpisodeHeader& header, const std::string& kind,
                        const std::string& model) {
  ordered_json agent{{"name", "reprise-" + kind}, {"version", header.provenance.reprise_version}};
  if (!model.empty()) agent["model_name"] = model;
  for (const nlohmann::json& tool :
       tools_json("parameters", toolset_of(header.spec.agent_options))) {
    agent["tool_definitions"].push_back({{"type", "function"}, {"function", ordered_json(tool)}});
  }
  agent["extra"] = {{"specification", header.spec.agent}, {"options", header.spec.agent_options}};
  return agent;
}

ordered_json episode_extra(const TraceReader& trace) {
  const Conclusion& conclusion = trace.conclusion();
  return {{"scenario", trace.header().task.name},
          {"backend", trace.header().spec.backend},
          {"seed", trace.header().spec.seed},
          {"outcome", outcome_name(trace)},
          {"reward", or_null(conclusion.reward)},
          {"rewards", conclusion.rewards},
          {"end_reason", conclusion.end_reason},
          {"error", conclusion.error},
          {"setup", nullptr},
          {"verifier", nullptr}};
}

ordered_json atif_trajectory(const TraceReader& trace) {
  const EpisodeHeader& header = trace.header();
  const std::string kind = header.spec.agent.substr(0, header.spec.agent.find(':'));
  std::map<uint32_t, Prelude> preludes = preludes_of(trace);
  Trajectory trajectory(trace, kind == "script" || kind == "oracle");
  if (!holds_instruction(preludes, header.task.instruction)) {
    trajectory.add(Message{Role::user, header.task.instruction});
  }

  ordered_json episode = episode_extra(trace);
  Prelude total;
  for (uint32_t index = 0; index <= trace.step_count(); ++index) {
    const Prelude& prelude = preludes[index];
    trajectory.add(prelude);
    total.add_tokens(prelude);
    if (total.model.empty()) total.model = prelude.model;
    if (index == trace.step_count()) break;

    const Step step = trace.step(index);
    if (step.actor == Actor::agent) {
      trajectory.add(step);
    } else if (step.actor == Actor::task) {
      episode[std::string(name_of(step.kind))] = recorded_step_json(trace, step);
    } else {
      trajectory.add_as_message(step);
    }
  }

  ordered_json steps = trajectory.take_steps();
  const size_t step_count = steps.size();
  return {{"schema_version", "ATIF-v1.8"},
          {"session_id", trace.chain().hex()},
          {"agent", atif_agent(header, kind, total.model)},
          {"steps", std::move(steps)},
          {"final_metrics",
           {{"total_prompt_tokens", total.input_tokens},
            {"total_completion_tokens", total.output_tokens},
            {"total_cached_tokens", total.cached_tokens},
            {"total_steps", step_count},
            {"extra", {{"total_cache_creation_input_tokens", total.cache_write_tokens}}}}},
          {"extra", std::move(episode)}};
}

}  // namespace

void export_atif(const TraceReader& trace, const OutputDestination& destination) {
  OutputFile output(destination);
  output.write(json_text(atif_trajectory(trace)) + "\n");
  output.finish();
}

}  // namespace reprise
