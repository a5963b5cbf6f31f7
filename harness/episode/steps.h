// The kinds of step, each carried out in the guest and written to the trace.
#pragma once

#include <functional>

#include "harness/episode/guest.h"
#include "harness/episode/host_settings.h"
#include "harness/episode/reward.h"
#include "harness/episode/step_files.h"
#include "harness/perimeter/tampering/recorded.h"

namespace reprise {

class StepRunner {
 public:
  // Throws InputError for a policy or an API that is not sound.
  StepRunner(const Store& store, Timeline& timeline, TraceSink& trace, const EpisodeHeader& header,
             const HostSettings& settings, const Caller& caller);
  ~StepRunner();

  // For a machine that has been taken to this step of another trace.
  void go_on_from(const TraceReader& origin, uint32_t step);

  // It serves the steps that have the tool `terminal`.
  void attach(Console& console) { console_ = &console; }

  Guest& guest() { return guest_; }

  // Throws HostError, with the step recorded, if the task's set-up or health check fails.
  void set_up(const Allowance& allowance);

  // If the policy undoes the step, this returns the rollback that follows it.
  Step act(const Action& action, const Allowance& allowance);

  // In the verifier's view, which must have been opened.
  Step act_as_verifier(const Action& action, const Allowance& allowance);

  // For a task that has a verifier.
  Verdict verify(const Action& verifier, const Allowance& allowance);

  // Whether the policy has ended the episode.
  bool stopped() const { return stopped_; }

  // The guest time of the agent's steps, also of those that were undone.
  GuestNs time_spent() const { return time_spent_; }

  // Records it and tells the user.
  void note(const Finding& finding);

  // A timeout of the task's or the agent's, with --timeout-multiplier applied.
  GuestNs stretched(GuestNs timeout) const;

 private:
  Step record(StepKind kind, Action action, const std::function<void()>& commands);
  Step roll_back(const Action& action, const std::optional<std::string>& reason);
  void add(const Step& step);
  std::optional<std::string> refusal_of(const Action& action) const;
  bool let_pass(GuestNs time, const Allowance& allowance);
  bool place_trust_files(const Allowance& allowance);
  bool carry_out(const Action& action, const GuestCommand& defaults, const Allowance& allowance);
  bool become_healthy(const HealthCheck& check, const Allowance& allowance);
  bool judge_last_gap();
  RewardFile fetch_reward(const Allowance& allowance);

  const Store& store_;
  Timeline& timeline_;
  TraceSink& trace_;
  const EpisodeHeader& header_;
  const Caller& caller_;
  std::unique_ptr<Perimeter> perimeter_;
  InspectedSink guest_sink_;
  Guest guest_;
  const Database* origin_ = nullptr;  // has the earlier steps, if the trace keeps none
  Console* console_ = nullptr;
  StepFiles step_files_;
  bool trusts_proxy_ = false;      // the guest has the proxy's certificate, or needs none
  bool trusted_at_start_ = false;  // the same in the steps that a fork has from its origin
  bool stopped_ = false;
  GuestNs time_spent_;
};

}  // namespace reprise
