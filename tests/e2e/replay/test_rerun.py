"""`reprise rerun`: to another back end and back, and as a regression check."""

import json
import shutil
import sys
from xml.etree import ElementTree

import pytest
from driver import DATE, Reprise
from model_server import ModelServer, Reply, command, isolate
from scenario_folder import PASS, outputs, write_scenario
from tiny_scenario import SOLUTION, tiny_scenario
from tiny_suite import finished, tiny_suite

# Asks its model once, and runs what that says.
AGENT = """
import json, os, sys, urllib.request
sys.stdin.readline()
body = {"model": "small", "messages": [{"role": "user", "content": %r}]}
request = urllib.request.Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(),
    {"content-type": "application/json", "authorization": "Bearer " + os.environ["OPENAI_API_KEY"]})
reply = json.load(urllib.request.urlopen(request))
print(json.dumps({"command": reply["choices"][0]["message"]["content"]}), flush=True)
sys.stdin.readline()
"""


def digests(episode):
    return [step["state_digest"] for step in (*episode["steps"], episode["verifier"])]


def demand(task, answer):
    verifier = task / "tests" / "test.sh"
    verifier.write_text(verifier.read_text().replace("42", answer))


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    reprise = Reprise(tmp_path_factory.mktemp("rerun"))
    options = [tiny_scenario(reprise.folder), "--date", DATE, "--seed", 5]
    return reprise.record(
        SOLUTION, "cat /root/answer; head -c 8 /dev/urandom | od", options=options
    )


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    reprise = Reprise(tmp_path_factory.mktemp("reruns"))
    suite = tiny_suite(reprise.folder, "a", "b")
    reprise("batch", suite, "--agent", "oracle", "--agent", "noop", "-o", "runs")
    return reprise.folder


def test_to_a_container_and_back_gives_the_same_digests(reprise, solved):
    real = reprise.json("rerun", solved["trace"], "--backend", "container", "-o", "real.trace")
    assert (real["backend"], real["outcome"], real["changed"]) == ("container", "passed", False)
    assert (real["origin"]["kind"], real["origin"]["chain"]) == ("rerun", solved["chain"])
    assert outputs(real)[1].startswith("42\n")
    back = reprise.json("rerun", "real.trace", "--backend", "tcg", "-o", "back.trace")
    assert digests(back) == digests(solved)
    reprise.assert_replays(back)


@pytest.mark.parametrize("action", ["true", "mkdir /tests; touch /tests/planted"])
def test_the_verifiers_own_folders_are_no_difference_in_a_container(reprise, action):
    verifier = f"""chmod 700 /tests /logs/verifier
                   touch /tests/cache /logs/{{verifier/own,note,artifacts/kept}} /tests.txt
                   {PASS}"""
    exact = reprise.record(action, options=[write_scenario(reprise, verifier=verifier)])
    real = reprise.json("rerun", exact["trace"], "--backend", "container", "-o", "real.trace")
    for episode in exact, real:
        paths = {change["path"] for change in episode["verifier"]["changes"]}
        assert paths - {"/tests"} == {"/logs/artifacts/kept", "/logs/note", "/tests.txt"}
    assert real["parts_at"] is None
    reprise("diff", exact["trace"], "real.trace")


def test_another_seed_gives_other_random_numbers(reprise, solved):
    other = reprise.json("rerun", solved["trace"], "--seed", 6, "--check")
    assert (other["seed"], other["trace"], other["changed"]) == (6, None, False)
    assert outputs(other) != outputs(solved)


def test_a_changed_verifier_fails_the_check(reprise, solved, tmp_path):
    task = tiny_scenario(tmp_path)
    assert "unchanged" in reprise("rerun", solved["trace"], "--scenario", task, "--check").stdout
    demand(task, "43")
    done = reprise("rerun", solved["trace"], "--scenario", task, "--check", status=1)
    assert "the outcome was passed, and is now failed" in done.stdout


def test_a_changed_scenario_decides_the_sizes_that_the_user_did_not(reprise, tmp_path):
    task = tiny_scenario(tmp_path)
    plain = (task / "task.toml").read_text()
    (task / "task.toml").write_text(plain + "memory_mb = 512\nstorage_mb = 1024\n")
    recorded = reprise.run("noop", task, "--backend", "container", "--disk", "3G")
    (task / "task.toml").write_text(plain + "storage_mb = 2048\n")
    machine = reprise.json("rerun", recorded["trace"], "--scenario", task, "--check")["machine"]
    assert (machine["memory_bytes"], machine["disk_bytes"]) == (2 << 30, 3 << 30)


def test_a_batch_goes_to_containers_resumes_and_pairs(reprise, batch):
    arguments = ["rerun", batch / "runs", "--backend", "container", "-o", "real"]
    assert reprise.json(*arguments)["recorded"] == 4
    assert finished(reprise.folder / "real") == finished(batch / "runs")
    (reprise.folder / "real/episodes/a/noop/0.trace").unlink()
    again = reprise.json(*arguments)
    assert (again["finished"], again["recorded"], again["changed"]) == (4, 1, 0)
    assert "--force" in reprise(*arguments, "--seed", 1, status=2).stderr

    same = reprise.json("fidelity", batch / "runs", "real")["same_actions"]
    assert (same["pairs"], same["steps"], same["agreeing_steps"]["all"]) == (4, 2, 2)


def test_a_rerun_is_no_further_trial(reprise, solved):
    (reprise.folder / "both").mkdir()
    shutil.copy(solved["trace"], reprise.folder / "both/first.trace")
    reprise("rerun", "both/first.trace", "--backend", "container", "-o", "both/again.trace")
    (copy,) = reprise.json("score", "both")["copies"]
    assert (copy["trace"], copy["original"]) == ("both/again.trace", "both/first.trace")


def test_a_suite_is_checked_with_junit(reprise, batch):
    suite = shutil.copytree(batch / "suite", reprise.folder / "suite")
    demand(suite / "b", "43")
    check = ["rerun", batch / "runs", "--scenario", suite, "--check", "--junit", "out.xml"]
    assert reprise.json(*check, status=1)["changed"] == 1
    cases = list(ElementTree.parse(reprise.folder / "out.xml").iter("testcase"))
    (failed,) = (case for case in cases if case.find("failure") is not None)
    assert (len(cases), failed.get("name").endswith("b/oracle/0.trace")) == (4, True)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_model_agent_runs_on_the_recorded_replies(reprise, tmp_path, api):
    with ModelServer(api, command(SOLUTION), Reply(text="Done.")) as server:
        isolate(reprise, api, server)
        trace = reprise.run(f"{api}:small", tiny_scenario(tmp_path))["trace"]
    isolate(reprise)
    check = ["rerun", trace, "--agent", f"{api}:small", "--check"]
    assert reprise.json(*check)["outcome"] == "passed"
    (change,) = reprise.json(*check, "--agent-option", "system=Be brief.", status=1)["changes"]
    assert (change["what"], change["rerun"]) == ("request", json.dumps("Be brief."))
    assert change["where"].startswith("request 1, before step 1")


def test_todays_program_is_held_to_the_recorded_requests(reprise, tmp_path):
    program = tmp_path / "agent.py"
    program.write_text(AGENT % "Solve it.")
    agent = f"exec:{sys.executable} {program}"
    with ModelServer("openai", Reply(text=SOLUTION)) as server:
        isolate(reprise, "openai", server)
        episode = reprise.run(agent, tiny_scenario(tmp_path), "--agent-option", "endpoint=openai")
    isolate(reprise)
    check = ["rerun", episode["trace"], "--agent", agent, "--check"]
    assert reprise.json(*check)["outcome"] == "passed"
    program.write_text(AGENT % "Solve it, please.")
    shown = reprise(*check, status=1).stdout
    assert 'at /messages/0/content\n    was: "Solve it."\n    now: "Solve it, please."' in shown


def test_bad_usage_is_refused(reprise, solved, batch):
    trace = solved["trace"]
    assert "needs -o" in reprise("rerun", trace, status=2).stderr
    assert "being read" in reprise("rerun", trace, "-o", trace, "--force", status=2).stderr
    assert "no back end" in reprise("rerun", trace, "--check", "--backend", "x", status=2).stderr
    inside = batch / "runs" / "again"
    assert "apart" in reprise("rerun", batch / "runs", "-o", inside, status=2).stderr
