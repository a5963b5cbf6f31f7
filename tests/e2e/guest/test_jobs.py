"""Jobs, which outlive the step that started them, and the tools that copy files as a user."""

import json
import time

import pytest
from driver import STRETCH
from puppet import Puppet

MIB = 1 << 20
LONG = 600


def start(command, **fields):
    return {"tool": "start_job", "command": command} | fields


def poll(job, wait_sec=LONG):
    return {"tool": "poll_job", "job": job, "wait_sec": wait_sec}


def kill(job):
    return {"tool": "kill_job", "job": job}


def until(condition):
    return f"until {condition}; do sleep 0.05; done"


def results(steps):
    return [(step["ending"], step["exit_code"], step["stdout"]) for step in steps]


@pytest.mark.conformance
def test_each_poll_gives_what_is_new_and_the_last_gives_the_end(reprise):
    waits = f"echo $A; cat; pwd >&2; sleep 0.1; touch ready; {until('[ -e go ]')}; id -un; exit 3"
    flood = "head -c 3000000 /dev/zero | tr '\\0' x"
    episode = reprise.record(
        start(waits, stdin="input\n", env={"A": "a"}, cwd="/tmp", user="nobody"),
        until("[ -e /tmp/ready ]"),
        poll(1, 0),
        poll(1, 0.2),
        "touch /tmp/go",
        poll(1),
        poll(1),
        start(f"for to in 1 2; do (echo first; {flood}; seq 9999) >&$to; done; touch flooded"),
        until("[ -e flooded ]"),
        poll(8),
        start("true", cwd="/absent"),
        kill(11),
        start("sleep 0.5; wc -c", stdin="x" * MIB),
        poll(13),
    )
    steps = dict(enumerate(episode["steps"], 1))
    assert results(steps[index] for index in (1, 3, 4, 6, 14)) == [
        ("exited", 0, ""),
        ("running", 0, "a\ninput\n"),
        ("running", 0, ""),
        ("exited", 3, "nobody\n"),
        ("exited", 0, f"{MIB}\n"),
    ]
    assert (steps[3]["stderr"], steps[6]["stderr"], steps[6]["stdout_bytes"]) == ("/tmp\n", "", 7)
    assert steps[4]["guest_ns"] >= 0.2e9
    for index, cause in {7: "no job 1", 11: "cannot change to /absent", 12: "no job 11"}.items():
        assert steps[index]["exit_code"] == 126 and cause in steps[index]["stderr"]
    written = "first\n" + "x" * 3000000 + "".join(f"{number}\n" for number in range(1, 10000))
    for stream in ("stdout", "stderr"):
        assert steps[10][f"{stream}_bytes"] == len(written)
        is_head_and_tail = steps[10][stream] == written[:MIB] + written[-MIB:]
        assert is_head_and_tail
    reprise.assert_sound(episode)


@pytest.mark.conformance
def test_a_kill_or_a_timeout_ends_all_of_one_job_and_nothing_else(reprise):
    def detach(seconds):
        return f"(setsid sleep {seconds} &)"

    sleepers = "pgrep -ax sleep | cut -d' ' -f3 | sort | xargs"
    episode = reprise.record(
        start(f"{until('[ -e go ]')}; {detach(901)}; echo detached; sleep 902"),
        start(f"{detach(903)}; sleep 904", timeout_sec=STRETCH),
        start(f"{detach(905)}; exit 4"),
        detach(906),
        {"command": f"touch go; {detach(907)}; sleep 908", "timeout_sec": 2 * STRETCH},
        sleepers,
        kill(1),
        sleepers,
        poll(2, 0),
        kill(3),
        sleepers,
        *[start("sleep 909")] * 17,
        "kill -9 -1",
        poll(12),
        start("true"),
    )
    steps = episode["steps"]
    assert results(steps[4:11]) == [
        ("timed_out", 137, ""),
        ("exited", 0, "901 902 905 906\n"),
        ("signalled", 137, "detached\n"),
        ("exited", 0, "905 906\n"),
        ("timed_out", 137, ""),
        ("exited", 4, ""),
        ("exited", 0, "906\n"),
    ]
    assert [step["exit_code"] for step in steps[11:28]] == [0] * 16 + [126]
    assert "16 jobs and terminals" in steps[27]["stderr"]
    assert results(steps[29:]) == [("signalled", 137, ""), ("exited", 0, "")]
    reprise.assert_sound(episode)


@pytest.mark.parametrize("backend", ["container"])
def test_a_container_serves_its_jobs_between_steps(reprise):
    with Puppet(reprise, "--gap", 0) as puppet:
        puppet.act(start("sleep 0.5; head -c 5000000 /dev/zero; date +%s >drained"))
        puppet.act(start("while sleep 0.1; do date +%s >alive; done", timeout_sec=1))
        time.sleep(5)
        asked = int(time.time())
        times = puppet.act("cat drained alive")["stdout"].split()
        assert [int(last) < asked for last in times] == [True, True]


@pytest.mark.conformance
def test_what_a_job_changes_in_a_gap_is_marked_so(reprise):
    episode = reprise.record(
        start(f"{until('[ -e /tmp/go ]')}; sleep 0.5; touch /tmp/by_job"),
        "touch /tmp/go",
        "touch /tmp/by_step",
        {"tool": "list_changes"},
        options=["--gap", 2],
    )
    _, _, step, listed = episode["steps"]
    for changes in (step["changes"], json.loads(listed["stdout"])):
        marks = [(change["path"], change.get("in_gap", False)) for change in changes]
        assert marks == [("/tmp/by_job", True), ("/tmp/by_step", False)]


@pytest.mark.conformance
def test_copies_have_the_users_rights_and_replace_no_folder(reprise):
    def copy_in(path, *files):
        files = list(files) or [{"path": path, "content": "new"}]
        return {"tool": "copy_in", "path": path, "files": files, "user": "nobody"}

    folder = {"path": "/tmp/in", "type": "directory", "mode": "555"}
    episode = reprise.record(
        copy_in("/tmp/in", folder, {"path": "/tmp/in/a/b", "content": "text", "mode": "640"}),
        copy_in("/tmp/in/a"),
        copy_in("/etc/passwd"),
        {"tool": "copy_out", "path": "/etc/shadow", "user": "nobody"},
        {"tool": "copy_out", "path": "/tmp/in", "user": "nobody"},
        "stat -c '%U %a' /tmp/in/a/b; cat /tmp/in/a/b",
    )
    steps = episode["steps"]
    assert [(step["exit_code"], step["stderr"]) for step in steps[:5]] == [
        (0, ""),
        (1, "reprise: /tmp/in/a: Is a directory\n"),
        (1, "reprise: /etc/passwd: Permission denied\n"),
        (1, "reprise: /etc/shadow: Permission denied\n"),
        (0, ""),
    ]
    assert steps[5]["stdout"] == "nobody 640\ntext"
