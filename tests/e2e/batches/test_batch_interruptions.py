"""Batches that are stopped, killed or run side by side."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

import pytest
from driver import HANG_SECONDS, wait_until
from puppet import children_of, process_status
from tiny_suite import finished, tiny_suite, ungraded_suite

# Each episode adds its worker's pid to `begun`, and waits while `hold-N` exists for its line.
GATED = (
    "exec:echo $PPID >>begun; n=$(grep -nx $PPID begun | cut -d: -f1);"
    " while [ -e hold-$n ]; do sleep 0.1; done"
)
BATCH = ("batch", "suite", "-o", "out", "--agent", GATED)


@contextlib.contextmanager
def started(reprise, *options):
    with reprise.start(*BATCH, "--json", *options) as process:
        try:
            yield process
        finally:
            process.kill()


def result_of(process, status=0):
    out, err = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == status, err
    return json.loads(out)


def begun(folder):
    return (folder / "begun").read_text().split() if (folder / "begun").exists() else []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_leaves_no_qemu_and_resumes(reprise, tmp_path, number):
    ungraded_suite(tmp_path, "a", "b", "c")
    (tmp_path / "hold-2").touch()
    with started(reprise, "-j", 1) as process:
        wait_until(lambda: len(begun(tmp_path)) == 2)
        recorder = begun(tmp_path)[1]
        children = children_of(recorder)
        assert any(Path(f"/proc/{pid}/comm").read_text().startswith("qemu") for pid in children)
        process.send_signal(number)
        wait_until(lambda: not any(map(process_status, [recorder, *children])))
        if number == signal.SIGINT:
            result = result_of(process, status=-number)
            assert (result["finished"], result["harness_errors"]) == (1, 0)

    (partial,) = tmp_path.glob("out/episodes/b/*/0.partial")
    episode = reprise.json("show", partial)
    assert (episode["outcome"], episode["sealed"]) == ("interrupted", number == signal.SIGINT)
    result = reprise.json(*BATCH)
    assert (result["finished"], result["recorded"], len(begun(tmp_path))) == (3, 2, 4)
    assert not partial.exists()


def test_an_episode_that_was_sealed_as_the_batch_died_is_kept(reprise, tmp_path):
    tiny_suite(tmp_path, "a")  # or a note on the missing verifier would be in the log
    (tmp_path / "hold-1").touch()
    with started(reprise) as process:
        wait_until(lambda: begun(tmp_path))
        process.send_signal(signal.SIGSTOP)
        (tmp_path / "hold-1").unlink()
        wait_until(lambda: process_status(begun(tmp_path)[0]) is None)
    assert finished(tmp_path / "out") == []
    assert reprise.json(*BATCH)["finished"] == len(begun(tmp_path)) == 1
    assert list(tmp_path.glob("out/**/*.log")) == []


def test_an_episode_that_was_sealed_but_not_signed_is_reported(reprise, tmp_path):
    ungraded_suite(tmp_path, "a")
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    reprise(*BATCH)
    (trace,) = tmp_path.glob("out/episodes/a/*/0.trace")
    trace.rename(trace.with_suffix(".partial"))
    result = reprise.json(*BATCH, "--sign", key, status=3)
    (problem,) = result["problems"]
    assert (result["finished"], result["recorded"], problem["trial"]) == (1, 0, 0)
    assert problem["message"].startswith("no signature")


def test_two_batches_on_one_folder_share_the_episodes(reprise, tmp_path):
    ungraded_suite(tmp_path, "a", "b", "c")
    (tmp_path / "hold-1").touch()
    with started(reprise, "-j", 1) as first:
        wait_until(lambda: begun(tmp_path))
        with started(reprise, "-j", 1) as second:
            wait_until(lambda: len(finished(tmp_path / "out")) == 2)
            (tmp_path / "hold-1").unlink()
            results = [result_of(first), result_of(second)]
    assert [(result["finished"], result["recorded"]) for result in results] == [(3, 1), (3, 2)]
    assert len(begun(tmp_path)) == 3


def test_a_scenario_that_changes_during_the_batch_is_reported(reprise, tmp_path):
    suite = ungraded_suite(tmp_path, "a", "b")
    (tmp_path / "hold-1").touch()
    with started(reprise, "-j", 1) as process:
        wait_until(lambda: begun(tmp_path))
        (suite / "b" / "instruction.md").write_text("Something else.")
        (tmp_path / "hold-1").unlink()
        result = result_of(process, status=2)
    (problem,) = result["problems"]
    assert (problem["scenario"], result["finished"]) == ("b", 1)
    assert "changed while the batch ran" in problem["message"]


def test_an_agents_limit_holds_for_all_shards_together(reprise, tmp_path):
    ungraded_suite(tmp_path, "a", "b")
    agent = "exec:echo in >>order; sleep 2; echo out >>order"
    shard = ("batch", "suite", "-o", "out", "--agent", agent, "--agent-limit", 1, "--json")
    with reprise.start(*shard, "--shard", "0/2") as first:
        reprise(*shard, "--shard", "1/2")
        result_of(first)
    assert (tmp_path / "order").read_text().split() == ["in", "out", "in", "out"]
