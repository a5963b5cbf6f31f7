"""The tool `rollback`."""

import json

import pytest
from driver import Reprise
from model_server import ModelServer, Reply, command, isolate
from scenario_folder import outputs


def back_to(step):
    return {"tool": "rollback", "to_step": step}


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    return Reprise(tmp_path_factory.mktemp("rollback")).record(
        "echo first >note; sleep 600 &",
        "echo second >note; pkill sleep",
        back_to(1),
        "cat note; pgrep -c sleep; pkill sleep",
        back_to(2),
        "cat note; pgrep -c sleep",
        back_to(3),
        "cat note; pgrep -c sleep; pkill sleep",
        back_to(99),
    )


def test_files_and_processes_come_back_and_the_abandoned_steps_replay(reprise, episode):
    steps = episode["steps"]
    assert [step["parent"] for step in steps] == [0, 1, 1, 3, 2, 5, 3, 7, 8]
    assert outputs(episode)[3:8:2] == ["first\n1\n", "second\n0\n", "first\n1\n"]
    assert (steps[2]["kind"], steps[2]["state_digest"]) == ("rollback", steps[0]["state_digest"])
    assert steps[7]["state_digest"] == steps[3]["state_digest"]
    assert (steps[8]["exit_code"], "no step 99" in steps[8]["stderr"]) == (126, True)
    sleeper = reprise.sql(episode, "SELECT end_step FROM processes WHERE comm = 'sleep'")
    assert sleeper == [{"end_step": 8}]
    reprise.assert_replays(episode)


def test_an_abandoned_step_can_be_forked_and_the_whole_rerun(reprise, episode):
    script = reprise.script("cat note", back_to(1), "cat note")
    child = reprise.json("fork", episode["trace"], "--at", 6, "--agent", script, "-o", "a.trace")
    assert outputs(child)[6::2] == ["second\n", "first\n"]
    reprise.assert_replays(child)
    reprise("rerun", episode["trace"], "-o", "b.trace")
    reprise("diff", episode["trace"], "b.trace")


def test_a_model_has_the_tool_only_if_it_is_given(reprise):
    answers = [command("touch a"), Reply([("rollback", {"to_step": 0})]), command("ls"), Reply()]
    for given, last in [("false", "a\n[exit code 0]"), ("true", "[step 3]\n[exit code 0]")]:
        with ModelServer("openai", *answers) as server:
            isolate(reprise, "openai", server)
            reprise.run("openai:small", "--agent-option", f"rollback={given}")
        assert ('"rollback"' in json.dumps(server.requests[0]["tools"])) == (given == "true")
        assert server.results()[-1] == last
