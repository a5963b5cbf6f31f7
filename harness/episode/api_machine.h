// Where the programs of a task's simulated APIs run: a second machine of the same kind, which the
// agent cannot reach. It starts with the first request, and only its replies are recorded.
#pragma once

#include "harness/episode/guest.h"
#include "recorder/trace/sink.h"

namespace reprise {

class ApiMachine {
 public:
  ApiMachine(const Store& store, const EpisodeHeader& header);

  StepResult run(const std::string& command, std::string_view input);

 private:
  const EpisodeHeader& header_;
  const Caller silent_;
  Timeline timeline_;
  DiscardingSink discarded_{0};
  Guest guest_;
};

}  // namespace reprise
