"""Stops a build in the middle of a RUN, and looks for what it left."""

import contextlib
import os
from pathlib import Path

from driver import wait_until
from tiny_images import scenario


def is_sleeping(seconds):
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if command_line.read_bytes() == f"sleep\0{seconds}\0".encode():
                return True
    return False


def assert_build_stops_cleanly(reprise, stop):
    """`reprise` has a store of its own, which holds the image reprise/tiny."""
    seconds = f"9999.{os.getpid()}"
    run = f"mkdir -p /a/b && chown -R 5 /a && setsid sleep {seconds}; true"
    task = scenario(reprise.folder / "task", dockerfile=f"FROM reprise/tiny\nRUN {run}\n")
    with reprise.start("image", "build", task) as build:
        wait_until(lambda: is_sleeping(seconds) or build.poll() is not None)
        build.send_signal(stop)
        assert build.wait() == -stop
    wait_until(lambda: not is_sleeping(seconds))

    assert str(reprise.store) not in Path("/proc/self/mountinfo").read_text()
    assert [image["name"] for image in reprise.json("image", "list")["images"]] == ["reprise/tiny"]
    assert [path.name for path in (reprise.store / "scratch").iterdir()] == [".lock"]
