"""However an episode is cut short, what was recorded is kept and replays."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from driver import BINARY, wait_until
from puppet import Puppet, process_status

ENDLESS = {"command": "echo begun; while :; do :; done", "timeout_sec": 100000}


def get_into_step(reprise, puppet, action=ENDLESS):
    """Finishes step 1, and returns once the trace has the first output of step 2."""
    puppet.act("echo first")
    puppet.send(action)
    query = "SELECT 1 FROM steps WHERE step = 2 AND stdout_bytes > 0"
    wait_until(lambda: reprise.json("sql", puppet.trace, query))


def assert_keeps_first_step(reprise, trace, outcome):
    episode = reprise.json("show", trace)
    assert (episode["outcome"], episode["reward"]) == (outcome, None)
    first, *others = episode["steps"]
    assert first["stdout"] == "first\n"
    assert [step["ending"] for step in others] in ([], ["unfinished"])
    reprise.assert_replays(episode)
    return episode


def assert_keeps_the_endless_step(reprise, episode):
    step = episode["steps"][1]
    assert (step["command"], step["stdout"]) == (ENDLESS["command"], "begun\n")
    row = "SELECT ending, stdout, syscalls, state_digest FROM steps WHERE step = 2"
    calls = reprise.json("show", episode["trace"], "--syscalls", "--step", 2)
    assert reprise.sql(episode, row) == [
        {"ending": "unfinished", "stdout": "begun\n", "syscalls": len(calls), "state_digest": None}
    ]
    writer = """SELECT p.step, end_step FROM syscalls JOIN processes AS p ON id = process
        WHERE name = 'write' AND data = 'begun' || char(10)"""
    assert reprise.sql(episode, writer) == [{"step": 2, "end_step": None}]

    reprise("replay", episode["trace"], "-o", copy := reprise.new_path())
    reprise("verify", copy)
    assert reprise.json("sql", copy, row) == reprise.sql(episode, row)
    fork = ("fork", episode["trace"], "--agent", reprise.script("echo again"), "-o")
    forked = reprise.json(*fork, reprise.new_path(), "--at", 1)
    assert [step["stdout"] for step in forked["steps"]] == ["first\n", "again\n"]
    reprise(*fork, reprise.new_path(), "--at", 2, status=2)


def test_kill_9_leaves_no_qemu_and_a_trace_that_replays(reprise):
    with Puppet(reprise) as puppet:
        get_into_step(reprise, puppet)
        qemu = puppet.qemu
        puppet.process.kill()
        wait_until(lambda: process_status(qemu) is None)
    episode = assert_keeps_first_step(reprise, puppet.trace, "interrupted")
    assert not episode["sealed"]
    assert_keeps_the_endless_step(reprise, episode)


@pytest.mark.slow
def test_kill_9_between_two_commits(reprise):
    with Puppet(reprise, "--io", "full") as puppet:
        journal = Path(f"{puppet.trace}-journal")
        flood = {"command": "echo begun; cat /dev/urandom > /dev/null", "timeout_sec": 1000}
        get_into_step(reprise, puppet, flood)

        def stopped_with_a_journal():
            puppet.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: process_status(puppet.process.pid)[0] == "T")
            return journal.exists() or puppet.process.send_signal(signal.SIGCONT)

        wait_until(stopped_with_a_journal)
    episode = assert_keeps_first_step(reprise, puppet.trace, "interrupted")
    assert episode["steps"][1]["stdout"] == "begun\n"
    assert not journal.exists()


def test_a_slow_reader_does_not_hold_up_the_recorder(reprise):
    with Puppet(reprise) as puppet:
        puppet.act("ls -lR /etc")
        with reprise.start("show", "--syscalls", puppet.trace) as reader:
            reader.stdout.readline()
            assert puppet.act("echo second")["stdout"] == "second\n"
            assert reader.poll() is None
            reader.kill()


def test_ctrl_c_ends_the_step_as_an_input(reprise):
    with Puppet(reprise) as puppet:
        get_into_step(reprise, puppet)
        puppet.process.send_signal(signal.SIGINT)
        episode = puppet.result(status=-signal.SIGINT)
    assert (episode["outcome"], episode["sealed"]) == ("interrupted", True)
    step = episode["steps"][1]
    assert (step["ending"], step["timed_out"], step["stdout"]) == ("interrupted", False, "begun\n")
    reprise.assert_replays(episode)


def test_the_wall_clock_limit_ends_the_step_as_an_input(reprise):
    episode = reprise.record(ENDLESS, "echo never", options=["--wall-limit", 5, "--gap", 0])
    assert (episode["outcome"], episode["end_reason"]) == ("unscored", "wall_limit")
    (step,) = episode["steps"]
    assert (step["ending"], step["timed_out"], step["exit_code"]) == ("wall_limit", False, 137)
    reprise.assert_replays(episode)


def test_a_qemu_that_dies_is_a_harness_error(reprise):
    with Puppet(reprise) as puppet:
        get_into_step(reprise, puppet)
        os.kill(puppet.qemu, signal.SIGKILL)
        error = puppet.result(status=3)["error"]
    assert error == f"in step 2, exec {ENDLESS['command']}: QEMU died of signal 9"
    episode = assert_keeps_first_step(reprise, puppet.trace, "harness_error")
    assert episode["sealed"]
    assert_keeps_the_endless_step(reprise, episode)


def test_a_full_disk_on_the_host_is_a_harness_error(reprise):
    reprise.run("noop")  # so that the store needs no more room
    agent = reprise.script("echo first", "head -c 2000000 /dev/urandom", "echo never")
    script = """mkdir small && mount -t tmpfs -o size=1m tmpfs small || exit
        "$0" run --agent "$1" -o small/full.trace; status=$?; cp small/* .; exit $status"""
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, BINARY, agent]
    run = subprocess.run(command, cwd=reprise.folder, capture_output=True, text=True, check=False)
    assert run.returncode == 3 and "disk is full" in run.stderr, run.stderr
    assert assert_keeps_first_step(reprise, reprise.folder / "full.trace", "harness_error")[
        "sealed"
    ]


def test_a_limit_on_the_traces_size_is_a_harness_error(reprise):
    with Puppet(reprise) as puppet:
        puppet.act("echo first")
        resource.prlimit(puppet.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        puppet.send("head -c 2000000 /dev/urandom")
        puppet.result(status=3)
    assert_keeps_first_step(reprise, puppet.trace, "harness_error")


@pytest.mark.slow
def test_a_kernel_panic_seals_the_trace_with_its_cause(reprise):
    reprise.env["REPRISE_FAULTS"] = "panic-on-oom"
    episode = reprise.record(
        "echo first",
        "tail /dev/zero",
        "echo never",
        options=["--memory", "64M", "--disk", "64M"],
        status=3,
    )
    assert (episode["outcome"], episode["end_reason"]) == ("harness_error", "guest_panic")
    assert episode["sealed"] and "Out of memory" in episode["error"]
    assert [step["ending"] for step in episode["steps"]] == ["exited", "panicked"]
    assert episode["steps"][1]["syscalls"] > 0
    reprise.assert_replays(episode)
