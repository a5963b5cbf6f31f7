"""`reprise fork`, and the checkpoints that it starts from."""

import json
import shutil
from pathlib import Path

import pytest
from driver import DATE, Reprise
from model_server import ModelServer, Reply, command, isolate
from scenario_folder import outputs
from stores import give_own_store
from tiny_scenario import INSTRUCTION, SOLUTION, tiny_scenario

# Calls are under way at every step's end, and return in the next.
STEPS = [
    "mkfifo /tmp/pipe; while read -r line </tmp/pipe; do echo $line $RANDOM >>/tmp/log; done &",
    "echo one >/tmp/pipe; head -c 3M /dev/urandom >/root/noise; (sleep 1.5; date +%N >/tmp/late) &",
    "echo two >/tmp/pipe; rm /root/noise",
    "cat /tmp/log /tmp/late",
]


def digests(episode):
    return [step["state_digest"] for step in episode["steps"]]


def fork(reprise, parent, step, agent, *options):
    arguments = ["--at", step, "--agent", agent, "-o", reprise.new_path(), *options]
    done = reprise("fork", parent["trace"], *arguments, "--json")
    # A checkpoint that does not restore is dropped, and the steps are executed again in its place.
    assert "is dropped" not in done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return Reprise(tmp_path_factory.mktemp("fork")).record(*STEPS, options=["--date", DATE])


def test_the_same_actions_give_the_parents_digests_and_replay_without_it(reprise, parent):
    copy = {"trace": shutil.copy(parent["trace"], reprise.folder / "parent.trace")}
    child = fork(reprise, copy, 2, reprise.script(*STEPS[2:]))
    assert digests(child) == digests(parent)
    origin = {"kind": "fork", "trace": "parent.trace", "chain": parent["chain"], "step": 2}
    assert child["origin"] == origin
    copy["trace"].unlink()
    reprise.assert_replays(child)


@pytest.mark.parametrize("whole_pagemap", [False, True])
def test_checkpoints_change_no_digest_and_each_one_restores(reprise, parent, whole_pagemap):
    store = give_own_store(reprise)
    if whole_pagemap:
        reprise.env["REPRISE_WHOLE_PAGEMAP"] = "1"
    saved = reprise.record(*STEPS, options=["--date", DATE, "--checkpoints"])
    assert digests(saved) == digests(parent)
    kept = set((store / "checkpoints").iterdir())
    assert len(kept) == len(STEPS) + 1
    for step in [2] if whole_pagemap else range(len(STEPS)):
        child = fork(reprise, saved, step, reprise.script(*STEPS[step:]))
        assert digests(child) == digests(parent)
    assert set((store / "checkpoints").iterdir()) == kept
    reprise.assert_replays(child)


def test_a_damaged_or_missing_checkpoint_costs_only_time(reprise, parent):
    store = give_own_store(reprise)
    reprise("replay", parent["trace"], "--checkpoints")
    files = sorted((store / "checkpoints").iterdir(), key=lambda path: path.stat().st_mtime_ns)
    files[2].unlink()
    damaged = bytearray(files[1].read_bytes())
    damaged[60] ^= 1
    files[1].write_bytes(damaged[:-100] + bytes(100))
    script = reprise.script(STEPS[3])
    done = reprise("fork", parent["trace"], "--at", 3, "--agent", script, "-o", "a.trace", "--json")
    assert digests(json.loads(done.stdout)) == digests(parent)
    assert "step 3 is dropped" in done.stderr
    assert "step 1 is dropped" in done.stderr


@pytest.mark.parametrize(("first", "second"), [("openai", "anthropic"), ("anthropic", "openai")])
def test_a_model_gets_the_conversation_so_far(reprise, tmp_path, first, second):
    guess = Reply([("exec", {"command": "echo 41 | tee /root/answer"})], text="A guess.")
    with ModelServer(first, guess, command("true"), Reply(text="Done.")) as server:
        isolate(reprise, first, server)
        failed = reprise.run(f"{first}:small", tiny_scenario(tmp_path))
    with ModelServer(second, command(SOLUTION), Reply(text="Mended.")) as server:
        isolate(reprise, second, server)
        child = fork(reprise, failed, 1, f"{second}:large", "--message", "Add one.")
    assert (failed["outcome"], child["outcome"]) == ("failed", "passed")
    told = json.dumps(server.requests[0]["messages"])
    parts = [INSTRUCTION, "A guess.", "echo 41", r"41\n[exit code 0]", "Add one."]
    assert [told.index(part) for part in parts] == sorted(told.index(part) for part in parts)
    assert '"true"' not in told
    assert {"text": "Add one."} in reprise.sql(child, "SELECT text FROM messages WHERE step = 2")


def test_a_program_gets_the_history(reprise, parent):
    agent = """exec:head -n 1 >start.json; echo '{"type": "stop"}'"""
    fork(reprise, parent, 2, agent, "--message", "Go on.")
    start = json.loads((reprise.folder / "start.json").read_text())
    assert ([step["command"] for step in start["history"]], start["message"]) == (
        STEPS[:2],
        "Go on.",
    )


def test_a_fork_of_a_fork(reprise, parent):
    child = fork(reprise, parent, 1, reprise.script("echo other >/tmp/pipe"))
    grandchild = fork(reprise, child, 2, reprise.script("cut -d' ' -f1 /tmp/log"))
    assert outputs(grandchild)[2] == "other\n"
    reprise.assert_replays(grandchild)


def test_what_cannot_be_forked_is_refused(reprise, parent, tmp_path):
    def refusal(trace, step, output="a.trace"):
        arguments = ["--at", step, "--agent", "noop", "-o", output, "--force"]
        return reprise("fork", trace, *arguments, status=2).stderr

    assert "no step 5" in refusal(parent["trace"], 5)
    assert "being read" in refusal(parent["trace"], 1, parent["trace"])
    assert "verifier's" in refusal(reprise.run("noop", tiny_scenario(tmp_path))["trace"], 1)
    real = reprise.run("noop", "--backend", "container")
    assert "rerun --backend tcg" in refusal(real["trace"], 0)
    assert not Path(reprise.folder / "a.trace").exists()
