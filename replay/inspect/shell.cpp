#include "replay/inspect/shell.h"

#include <fmt/format.h>

#include "harness/episode/episode.h"
#include "harness/host/cancellation.h"
#include "harness/perimeter/policy/policy.h"
#include "replay/resume.h"
#include "replay/inspect/paced_console.h"

namespace reprise {
namespace {

Action action_for(const Visit& visit) {
  if (visit.script) return {.command = *visit.script};
  // ScreenFilter passes what programs draw for this TERM. A file of history would be a change that
  // the person did not make.
  return {.tool = Tool::terminal,
          .env = {{"TERM", "xterm-256color"}, {"HISTFILE", ""}},
          .timeout = GuestNs::from_seconds(max_guest_seconds)};
}

// An agent that takes the one step, so that the fork ends as any episode does.
class Visitor final : public Agent {
 public:
  explicit Visitor(Action action) : action_(std::move(action)) {}

  Decision next(Turn& turn) override {
    if (turn.last_step() == nullptr) return action_;
    step_ = *turn.last_step();
    return Stop{};
  }

  void finish(const Conclusion& /*conclusion*/, const Step* unseen) override {
    if (unseen != nullptr) step_ = *unseen;
  }

  const std::optional<Step>& step() const { return step_; }

 private:
  Action action_;
  std::optional<Step> step_;
};

void welcome(const Visit& visit, const Caller& caller) {
  // Only now, since Ctrl-C is to end the way here at once.
  catch_interrupts();
  if (visit.script) return;
  caller.note(
      fmt::format("after step {}. `exit` ends the session, and Ctrl-] breaks it off", visit.step));
}

Step visit_unrecorded(Resumption& resumption, const TraceReader& trace, const Visit& visit,
                      Console& console, const Caller& caller) {
  EpisodeHeader header = for_a_person(trace.header());
  visit.host.apply_to(header);
  StepRunner& steps = resumption.look_at(visit.step, header);
  steps.attach(console);
  welcome(visit, caller);
  Action action = action_for(visit);
  const std::optional<Action>& verifier = trace.header().task.verifier;
  if (!verifier || trace.step(visit.step).kind != StepKind::verifier) return steps.act(action, {});
  action.user = verifier->user;
  action.env.insert(verifier->env.begin(), verifier->env.end());
  return steps.act_as_verifier(action, {});
}

VisitResult visit_recorded(Resumption& resumption, const TraceReader& trace, const Visit& visit,
                           const TraceDestination& destination, Console& console,
                           const Caller& caller) {
  EpisodeHeader header = for_a_person(fork_header(trace, visit.step));
  visit.host.apply_to(header);
  header.spec.agent = "shell";
  header.spec.agent_options.clear();
  StepRunner& steps = resumption.fork_at(visit.step, destination, header);
  steps.attach(console);
  welcome(visit, caller);

  Visitor visitor(action_for(visit));
  Conclusion conclusion =
      finish_episode(steps, resumption.fork(), header, visit.host, visitor, caller);
  return {visitor.step(), std::move(conclusion)};
}

}  // namespace

EpisodeHeader for_a_person(EpisodeHeader header) {
  std::ranges::move(policy_of(header).allowed_hosts, std::back_inserter(header.task.allowed_hosts));
  header.spec.policies.clear();
  header.task.policy.clear();
  header.spec.max_steps = header.spec.max_tokens = std::nullopt;
  header.task.agent_timeout = std::nullopt;
  return header;
}

VisitResult pay_visit(const Store& store, const TraceReader& trace, const Visit& visit,
                      const Caller& caller) {
  Resumption resumption(store, trace, visit.host, caller);
  PacedConsole console;
  if (visit.fork) return visit_recorded(resumption, trace, visit, *visit.fork, console, caller);
  return {visit_unrecorded(resumption, trace, visit, console, caller)};
}

}  // namespace reprise
