// Records an episode of a small scenario in the fake sandbox, and reads its trace back.
#pragma once

#include <doctest/doctest.h>

#include "harness/agents/script_agent.h"
#include "harness/episode/episode.h"
#include "recorder/trace/reader.h"
#include "recorder/trace/verify.h"
#include "replay/replay.h"
#include "tests/unit/support/fake_sandbox.h"
#include "tests/unit/support/sample_task.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {

// Alter the public members, call `record`, and then look at what came of it.
class FakeEpisode {
 public:
  static constexpr const char* pass = "write /logs/verifier/reward.txt 1";

  // The settings are those of a task.toml, and the verifier is in the fake shell's language.
  explicit FakeEpisode(std::string_view settings = "", std::string_view verifier = pass)
      : task(settings) {
    task.write("tests/test.sh", "#!/bin/sh\n" + std::string(verifier));
  }

  SampleTask task;
  EpisodeHeader header{.backend = fake_backend_like("tcg"), .gap = GuestNs::from_seconds(1)};
  HostSettings host;

  // Whatever happens, the trace must be sealed and whole, and must replay if it has digests.
  Conclusion record(std::vector<Action> actions) {
    const Scenario scenario = task.load();
    header.task = scenario.task;
    header.task.workdir = "/";
    const auto agent = make_script_agent(std::move(actions));
    Conclusion conclusion =
        record_episode(store_, header, host, *agent, {path("episode.trace")}, {}, scenario.notices);

    trace_.emplace(path("episode.trace"));
    CHECK(trace_->sealed());
    CHECK(trace_->conclusion() == conclusion);
    verify_trace(*trace_);
    if (step(0).state_digest) CHECK_FALSE(replay_trace(store_, *trace_, {}).divergence.has_value());
    return conclusion;
  }

  const TraceReader& trace() const { return trace_.value(); }
  Step step(uint32_t index) const { return trace().step(index); }

  // The message of the first finding of this rule, or nothing.
  std::string finding(std::string_view rule) const {
    for (const auto& [index, found] : trace().findings()) {
      if (found.rule == rule) return found.message;
    }
    return "";
  }

  const Store& store() const { return store_; }
  std::filesystem::path path(std::string_view name) const { return folder_.path() / name; }

 private:
  TemporaryFolder folder_;
  Store store_{folder_.path() / "store"};
  std::optional<TraceReader> trace_;
};

inline Action exec_action(std::string command) {
  return {.command = std::move(command)};
}

inline bool has_text(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

}  // namespace reprise
