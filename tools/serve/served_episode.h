// The methods of an episode of `reprise serve`, each as a call of Episode.
#pragma once

#include "tools/serve/opening.h"

namespace reprise {

// Whether an episode that is open has this method.
bool is_episode_method(std::string_view method);

// An RpcError from here refuses one request, and the episode goes on. After any other exception,
// the holder calls `abort`.
class ServedEpisode {
 public:
  // The method is `open` or `resume`.
  ServedEpisode(const Store& store, std::string_view method, RpcParams params, Caller caller);
  ServedEpisode(const ServedEpisode&) = delete;
  ServedEpisode& operator=(const ServedEpisode&) = delete;

  std::string trace_path() const { return opened_.trace; }

  // Gives the result of `open` or `resume`.
  nlohmann::ordered_json set_up();

  // Any method but `seal`.
  nlohmann::ordered_json perform(const std::string& method, RpcParams params,
                                 const Cancellation& cancellation);

  // The method `seal` is these two in turn.
  std::string end_reason_for_seal(RpcParams params);
  Conclusion finish(const std::string& end_reason) { return opened_.episode.finish(end_reason); }

  Conclusion abort(const std::exception_ptr& failure) { return opened_.episode.abort(failure); }

 private:
  void note_end_reason();
  Step take_step(const Action& action, const StepOptions& options);
  nlohmann::ordered_json step_result(const Step& step) const;
  nlohmann::ordered_json copy_out(RpcParams params, const StepOptions& options);
  nlohmann::ordered_json verify();

  nlohmann::ordered_json verifiers_step_;  // null until there is one
  bool is_end_reason_noted_ = false;
  std::optional<std::string> reason_before_verifier_;  // why the agent had to end, if it had to
  OpenedEpisode opened_;
};

}  // namespace reprise
