"""reprise export --format perfetto."""

import itertools
import json
import os
import shutil
import subprocess
from collections import defaultdict
from decimal import Decimal

import pytest
from driver import Reprise
from forgery import execute

ODD_NAME = r"""cp /bin/true $'/tmp/a"\\\n\xff'; /tmp/a*"""

# What the Trace Event Format asks of each phase, beyond a name, a category, a pid and a tid.
FIELDS = {"M": set(), "X": {"ts", "dur"}, "i": {"ts", "s"}, "b": {"ts", "id2"}, "e": {"ts", "id2"}}


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    reprise = Reprise(tmp_path_factory.mktemp("perfetto"))
    return reprise.record("sleep 1.5 & sleep 99 &", ODD_NAME, "exit 3")


def exported(reprise, episode):
    text = reprise("export", episode["trace"], "--format", "perfetto").stdout
    events = json.loads(text, parse_float=Decimal)["traceEvents"]
    slices = defaultdict(list)
    for event in events:
        assert event.keys() == FIELDS[event["ph"]] | {"ph", "name", "cat", "pid", "tid", "args"}
        if event["ph"] == "X":
            slices[event["pid"], event["tid"]].append(event)
    for track in slices.values():
        for one, following in itertools.pairwise(track):
            assert one["ts"] + one["dur"] <= following["ts"]
    return events


def of(events, category):
    return [event for event in events if event["cat"] == category]


def rows(reprise, episode, query):
    return [tuple(row.values()) for row in reprise.sql(episode, query)]


def span_ns(event):
    return event["ts"] * 1000, event["dur"] * 1000 if "dur" in event else None


def test_events_have_the_times_of_the_trace(reprise, episode):
    events = exported(reprise, episode)
    steps, calls, edges = (of(events, category) for category in ("step", "syscall", "process"))
    query = "SELECT started_ns, guest_ns, exit_code FROM steps"
    assert [(*span_ns(s), s["args"]["exit_code"]) for s in steps] == rows(reprise, episode, query)
    assert steps[3]["name"] == "3: exit 3"
    assert steps[0]["pid"] not in {event["pid"] for event in calls + edges}

    query = "SELECT guest_ns, duration_ns, pid, tid, name FROM syscalls"
    seen = [(*span_ns(call), call["pid"], call["tid"], call["name"]) for call in calls]
    assert seen == rows(reprise, episode, query)

    lives = list(zip(edges[::2], edges[1::2], strict=True))
    assert all(begin["id2"] == end["id2"] and begin["name"] == end["name"] for begin, end in lives)
    query = f"SELECT started_ns, coalesce(ended_ns, {sum(span_ns(steps[-1]))}) FROM processes"
    seen = [(begin["ts"] * 1000, end["ts"] * 1000) for begin, end in lives]
    assert seen == rows(reprise, episode, query)
    exit_codes = {begin["name"]: begin["args"].get("exit_code") for begin, _ in lives}
    assert (exit_codes["sleep 1.5"], exit_codes["sleep 99"]) == (0, None)


def test_odd_names_stay_text(reprise, episode):
    names = {(e["name"], e["args"]["name"]) for e in exported(reprise, episode) if e["ph"] == "M"}
    assert {("process_name", r'a"\\n\xff'), ("thread_name", r'a"\\n\xff')} <= names


def test_a_damaged_trace_leaves_the_old_file(reprise, episode, tmp_path):
    trace = shutil.copy(episode["trace"], tmp_path)
    execute(trace, "UPDATE records SET data = x'00' WHERE kind = 'syscalls' AND step = 3")
    (tmp_path / "old.json").write_text("mine")
    reprise("export", trace, "--format", "perfetto", "-o", "old.json", "--force", status=1)
    assert (tmp_path / "old.json").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_more_syscalls_need_no_more_memory(reprise):
    def peak_kib(count):
        episode = reprise.record(f"dd if=/dev/zero of=/dev/null bs=1 count={count}")
        arguments = ("export", episode["trace"], "--format", "perfetto")
        with reprise.start(*arguments, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    # The larger export is 40 MB longer.
    assert peak_kib(150_000) < peak_kib(50_000) + 10_000
