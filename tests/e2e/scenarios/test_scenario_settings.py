"""What a task folder asks for is what its episode gets."""

import pytest
from scenario_folder import PASS, findings, outputs, write_scenario


@pytest.mark.slow
def test_memory_and_storage(reprise):
    settings = 'environment.memory = "64M"\nenvironment.storage_mb = 64'
    episode = reprise.record(
        "dd if=/dev/zero of=/dev/null bs=48M count=1",
        "dd if=/dev/zero of=/dev/null bs=100M count=1",
        "fallocate -l 48M /first",
        "fallocate -l 48M /second",
        options=[write_scenario(reprise, settings)],
    )
    assert [step["exit_code"] for step in episode["steps"]] == [0, 137, 0, 1]
    assert episode["steps"][1]["ending"] == "signalled"
    assert "No space left" in episode["steps"][3]["stderr"]


def test_users_variables_and_the_working_directory(reprise):
    settings = """
    environment.workdir = "/new/folder"
    environment.env = {ALL = "all", GIVEN = "${GIVEN}", WITHHELD = "${WITHHELD:-fallback}"}
    agent.user = "nobody"
    verifier = {user = 1, env = {OWN = "verifier"}}
    solution.env.OWN = "oracle"
    """
    report = "echo $(id -un) $PWD $ALL $GIVEN $WITHHELD $OWN"
    files = {"setup/setup.sh": report, "solution/solve.sh": report}
    scenario = write_scenario(reprise, settings, f"{report}; {PASS}", files)
    reprise.env |= {"GIVEN": "given", "WITHHELD": "a-secret-of-the-host"}

    episode = reprise.run("oracle", scenario, "--env", "GIVEN")
    assert episode["setup"]["stdout"] == "root /new/folder all given fallback\n"
    assert outputs(episode) == ["nobody /new/folder all given fallback oracle\n"]
    assert episode["verifier"]["stdout"] == "daemon /new/folder all given fallback verifier\n"
    assert episode["outcome"] == "passed"

    refusal = reprise("run", scenario, "--agent", "noop", "-o", "a.trace", status=2).stderr
    assert "environment.env.GIVEN" in refusal
    assert "--env GIVEN" in refusal


def test_scripts_from_windows_run_by_their_shebang(reprise):
    files = {
        "tests/test.sh": "\ufeff#!/bin/sh\r\n/tests/grade >/logs/verifier/reward.txt\r\n",
        "tests/grade": '#!/usr/bin/awk -f\r\nBEGIN { getline n <"/tmp/n"; print n }\r\n',
        "solution/solve.sh": "# No shebang.\r\n[[ 1 ]] && echo 1 >/tmp/n\r\n",
    }
    assert reprise.run("oracle", write_scenario(reprise, files=files))["outcome"] == "passed"


def test_the_environment_is_copied_and_the_setup_leaves_its_processes(reprise):
    files = {
        "environment/.hidden/a b": "data\r\n",
        "setup/setup.sh": "cat '.hidden/a b'; sleep 1000 &",
    }
    scenario = write_scenario(reprise, 'environment.workdir = "/tmp"', files=files)
    episode = reprise.record("pgrep -c sleep; stat -c %a .; ls -d /.rep*", options=[scenario])
    assert episode["setup"]["stdout"] == "data\r\n"
    assert outputs(episode) == ["1\n1777\n"]


def test_a_failed_setup_is_not_the_agents_failure(reprise):
    scenario = write_scenario(reprise, files={"setup/setup.sh": "echo no luck >&2; exit 4"})
    episode = reprise.record("true", options=[scenario], status=3)
    assert (episode["outcome"], episode["reward"], episode["steps"]) == ("harness_error", None, [])
    assert episode["setup"]["stderr"] == "no luck\n"


def test_the_agent_waits_for_the_health_check(reprise):
    scenario = write_scenario(
        reprise,
        'environment.healthcheck = {command = "test -e /up", interval_sec = 2, retries = 5}',
        files={"setup/setup.sh": "(sleep 7; touch /up) &"},
    )
    episode = reprise.record("ls /up", options=[scenario])
    assert outputs(episode) == ["/up\n"]
    reprise.assert_replays(episode)


def test_a_health_check_that_hangs_is_cut_off_and_tried_again(reprise):
    check = '{command = "echo >>/tries; [ $(wc -l </tries) = 2 ] || sleep 9", timeout_sec = 2}'
    scenario = write_scenario(reprise, f"environment.healthcheck = {check}")
    assert outputs(reprise.record("wc -l </tries", options=[scenario])) == ["2\n"]


def test_an_agent_that_runs_out_of_time_is_still_verified(reprise):
    scenario = write_scenario(reprise, "agent.timeout_sec = 10")
    episode = reprise.record("sleep 6", "sleep 6", "true", options=[scenario])
    assert [step["timed_out"] for step in episode["steps"]] == [False, True]
    assert (episode["end_reason"], episode["outcome"]) == ("agent_timeout", "passed")
    assert "slow_core" not in findings(episode), "the time was spent asleep"
    reprise.assert_replays(episode)


def test_the_multiplier_stretches_every_timeout(reprise):
    settings = "agent.timeout_sec = 4\nverifier.timeout_sec = 4"
    files = {"solution/solve.sh": "sleep 6"}
    scenario = write_scenario(reprise, settings, f"sleep 6; {PASS}", files)
    episode = reprise.run("oracle", scenario, "--timeout-multiplier", 2)
    assert (episode["steps"][0]["timed_out"], episode["outcome"]) == (False, "passed")


def test_a_timeout_spent_computing_points_to_the_multiplier(reprise):
    episode = reprise.record({"command": "while :; do :; done", "timeout_sec": 0.05})
    assert "--timeout-multiplier" in findings(episode)["slow_core"]


def test_several_cpus_get_one_and_a_notice(reprise):
    episode = reprise.record("nproc", options=[write_scenario(reprise, "environment.cpus = 4")])
    assert outputs(episode) == ["1\n"]
    assert "gets 1 CPU, not 4" in findings(episode)["one_cpu"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("agent.timeout = 5", "task.toml:2: agent.timeout: unknown key; did you mean timeout_sec?"),
        ("environment.gpus = 1", "task.toml:2: environment.gpus: GPUs are not supported"),
    ],
)
def test_a_task_that_cannot_run_leaves_no_trace(reprise, tmp_path, settings, cause):
    scenario = write_scenario(reprise, settings)
    assert cause in reprise("run", scenario, "--agent", "noop", "-o", "a.trace", status=2).stderr
    assert not (tmp_path / "a.trace").exists()
