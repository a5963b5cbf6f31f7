// Records an episode of a small scenario in the fake sandbox, and reads its trace back.
#pragma once

#include <doctest/doctest.h>

#include "harness/agents/script_agent.h"
#include "harness/episode/play.h"
#include "harness/scenario/scenario.h"
#include "recorder/trace/reader.h"
#include "replay/replay.h"
#include "replay/verify/verify.h"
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
  EpisodeHeader header{.spec = {.backend = fake_backend_like("tcg")}, .image_links = ""};
  HostSettings host;

  Conclusion record(std::vector<Action> actions) {
    Episode episode = open();
    Conclusion conclusion = play(episode, *make_script_agent(std::move(actions)));
    read_back();
    CHECK(trace().conclusion() == conclusion);
    return conclusion;
  }

  // For a test that holds the episode itself, and then calls `read_back`.
  Episode open() {
    const Scenario scenario = task.load();
    header.task = scenario.task;
    header.task.workdir = "/";
    return Episode::open(store_, header, host, {path("episode.trace")}, {}, scenario.notices);
  }

  // Whatever happened, the trace must be sealed and sound, and must replay if it has digests.
  void read_back() {
    CHECK(trace_.emplace(path("episode.trace")).sealed());
    verify_episode(trace());
    if (step(0).state_digest) CHECK_FALSE(replay_trace(store_, trace(), {}).divergence.has_value());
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
