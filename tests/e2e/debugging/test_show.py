"""What `show` and the other reports say of a gap, and of a trace that is being recorded."""

import json

from driver import wait_until


def test_what_a_background_process_does_between_steps_is_the_gaps(reprise):
    background = "touch /tmp/old; (sleep 0.5; rm /tmp/old; echo gap >/tmp/both) >/dev/null 2>&1 &"
    episode = reprise.record(background, "echo step >>/tmp/both")
    trace, step = episode["trace"], episode["steps"][1]

    gap, action = reprise("show", trace, "--step", 2).stdout.split("step 2 (action)")
    assert gap.splitlines() == [
        f"gap before step 2: {step['gap_syscalls']} syscalls",
        "  created /tmp/both",
        "  deleted /tmp/old",
    ]
    assert f", {step['syscalls'] - step['gap_syscalls']} syscalls" in action
    assert "  changed /tmp/both" in action and "/tmp/old" not in action

    events = json.loads(reprise("export", trace, "--format", "perfetto").stdout)["traceEvents"]
    events = [event for event in events if event["args"].get("step") == 2]
    in_gap = [event for event in events if event["args"].get("in_gap")]
    assert sum(event["cat"] == "syscall" for event in in_gap) == step["gap_syscalls"]
    assert {"rm /tmp/old", "unlinkat"} <= {event["name"] for event in in_gap}
    assert [event["name"] for event in events if event["cat"] == "gap"] == ["gap before 2"]


def test_a_trace_is_running_until_its_recorder_is_gone(reprise):
    agent = reprise.script("echo first", "echo so far; sleep 1000")
    live = reprise.folder / "live.trace"

    def shown():
        with reprise.start("show", live) as show:
            return show.communicate()[0]

    with reprise.start("run", "--backend", "container", "--agent", agent, "-o", live) as run:
        try:
            wait_until(lambda: "  | so far" in shown() or run.poll() is not None)
            assert "step 2 (action): unfinished" in shown()
            assert shown().endswith("outcome: running\n")
            episode = reprise.json("show", live)
            assert (episode["outcome"], episode["steps"][1]["stdout"]) == ("running", "so far\n")
            atif = json.loads(reprise("export", live, "--format", "atif").stdout)
            assert atif["extra"]["outcome"] == "running"
            timeline = json.loads(reprise("export", live, "--format", "perfetto").stdout)
            *_, before, last = (e for e in timeline["traceEvents"] if e["cat"] == "step")
            assert last["args"]["ending"] == "unfinished" and last["ts"] > before["ts"]
            scores = reprise.json("score", live)
            outcomes = scores["agents"][0]["outcomes"]
            assert (outcomes["running"], outcomes["interrupted"], scores["unreadable"]) == (
                1,
                0,
                [],
            )
        finally:
            run.kill()
    wait_until(lambda: shown().endswith("outcome: interrupted (the trace was never sealed)\n"))
    assert "  | so far" in shown()
