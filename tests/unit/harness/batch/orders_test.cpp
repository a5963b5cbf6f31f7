// What passes between a command and its workers.

#include <doctest/doctest.h>

#include <cstdlib>

#include "harness/batch/recording_job.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

Failure failure_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {
    return current_failure();
  }
  return {ExitStatus::done};
}

TEST_CASE("a worker gets the settings that the user gave, and no secret") {
  ::setenv("ORDERS_TEST_KEY", "hunter2-hunter2", 1);
  const Settings given = Settings::for_new_episodes({{"--agent", {"exec:a \xff b"}},
                                                     {"--agent-option", {"k=v=w", "empty="}},
                                                     {"--backend", {"container"}},
                                                     {"--seed", {"18446744073709551615"}},
                                                     {"--io", {"full"}},
                                                     {"--memory", {"1G"}},
                                                     {"--disk", {"3G"}},
                                                     {"--gap", {"0"}},
                                                     {"--timeout-multiplier", {"0.1"}},
                                                     {"--max-steps", {"0"}},
                                                     {"--agent-timeout", {"2.5"}},
                                                     {"--reward", {""}},
                                                     {"--credential", {"ORDERS_TEST_KEY=a.test"}},
                                                     {"--wall-limit", {"7"}},
                                                     {"--checkpoints", {"true"}}});
  EpisodeSpec spec = given.applied_to({});
  spec.faults.tlb_race = true;
  const std::vector<uint8_t> sent = WorkData::to_cbor(settings_data(spec, given));
  CHECK(std::string(sent.begin(), sent.end()).find("hunter2-hunter2") == std::string::npos);

  const auto [got, settings] = settings_from_data(WorkData::from_cbor(sent));
  CHECK(got == spec);
  CHECK(got.agent_options.at("k") == "v=w");
  CHECK(settings.host.wall_limit == std::chrono::seconds(7));
  CHECK(settings.host.checkpoints == Checkpoints::kept);
  CHECK(settings.host.network == NetworkMode::allowlist);
  CHECK(settings.host.credentials.size() == 1);
}

TEST_CASE("settings change only what they name in a recorded spec") {
  const EpisodeSpec recorded{.agent = "openai:a",
                             .agent_options = {{"temperature", "0"}},
                             .seed = 5,
                             .policies = {"user's", "suite's"},
                             .memory_bytes = 1 * gib};
  CHECK(Settings().applied_to(recorded) == recorded);

  EpisodeSpec expected = recorded;
  expected.agent = "openai:b";
  expected.agent_options["api"] = "chat";
  expected.policies.front() = "";
  const GivenSettings changes{
      {"--agent", {"openai:b"}}, {"--agent-option", {"api=chat"}}, {"--policy", {"none"}}};
  CHECK(Settings(changes).applied_to(recorded) == expected);
  CHECK(Settings(GivenSettings{{"--agent", {"noop"}}}).applied_to(recorded).agent_options.empty());
}

TEST_CASE("a bad setting is refused by its name") {
  for (const GivenSettings::value_type& bad : GivenSettings{{"--colour", {"red"}},
                                                            {"--seed", {"1", "2"}},
                                                            {"--max-steps", {"-1"}},
                                                            {"--gap", {"nan"}},
                                                            {"--checkpoints", {"yes"}}}) {
    const Failure failure = failure_of([&] { Settings(GivenSettings{bad}).applied_to({}); });
    CHECK(failure.status == ExitStatus::bad_input);
    CHECK(failure.message.find(bad.first) != std::string::npos);
  }
}

TEST_CASE("only a full disk of the host's counts as one, and no error that quotes its words") {
  const Failure real = failure_of([] { write_file("/dev/full", "x"); });
  CHECK(real.disk_full);
  CHECK(failure_of([&] { real.rethrow(); }).disk_full);

  Conclusion quoting{.outcome = Outcome::harness_error, .error = real.message};
  const Failure quoted = failure_of([&] { throw_if_aborted(quoting); });
  CHECK(quoted.message == real.message);
  CHECK_FALSE(quoted.disk_full);
}

}  // namespace
}  // namespace reprise
