#include "replay/fork.h"

#include "recorder/trace/model_codec.h"
#include "replay/resume.h"

namespace reprise {
namespace {

std::vector<PastStep> history_of(const TraceReader& trace, uint32_t last) {
  std::vector<PastStep> history;
  for (uint32_t index = 1; index <= last; ++index) history.push_back({.step = trace.step(index)});
  for (auto& [step, message] : trace.messages()) {
    if (step >= 1 && step <= last) history[step - 1].messages.push_back(std::move(message));
  }
  for (auto& [step, call] : trace.model_calls()) {
    if (step >= 1 && step <= last) history[step - 1].call = std::move(call);
  }
  return history;
}

}  // namespace

Conclusion fork_episode(const Store& store, const TraceReader& parent, const ForkRequest& request,
                        const TraceDestination& destination, const Caller& caller) {
  EpisodeHeader header = fork_header(parent, request.step);
  header.spec.agent = request.agent;
  header.spec.agent_options = request.agent_options;
  if (request.max_steps) header.spec.max_steps = request.max_steps;
  if (request.max_tokens) header.spec.max_tokens = request.max_tokens;
  if (request.agent_timeout) header.task.agent_timeout = request.agent_timeout;
  request.host.apply_to(header);
  const std::unique_ptr<Agent> agent = make_agent({.specification = header.spec.agent,
                                                   .options = header.spec.agent_options,
                                                   .instruction = header.task.instruction,
                                                   .solution = request.solution,
                                                   .caller = caller,
                                                   .history = history_of(parent, request.step),
                                                   .hint = request.hint});

  HostSettings settings = request.host;
  settings.checkpoints = checkpoints_for(header, settings);
  Resumption resumption(store, parent, settings, caller);
  StepRunner& steps = resumption.fork_at(request.step, destination, header);
  if (!request.hint.empty()) {
    resumption.fork().add(RecordKind::message, encode(Message{Role::user, request.hint}));
  }
  return finish_episode(steps, resumption.fork(), header, settings, *agent, caller);
}

}  // namespace reprise
