"""A trace that is being recorded can be read, and no command replaces it."""

import sqlite3
import subprocess
import time
from contextlib import closing

from driver import wait_until
from puppet import Puppet


def test_a_long_step_is_read_as_it_runs_and_does_not_wait_for_a_query(reprise):
    with Puppet(reprise, "--backend", "container") as puppet:
        episode = {"trace": puppet.trace}

        def rows():
            return reprise.sql(episode, "SELECT ending, stdout FROM steps WHERE step = 1")

        puppet.send("echo begun; sleep 6; echo ended")
        wait_until(lambda: rows() == [{"ending": "unfinished", "stdout": "begun\n"}])
        shown = reprise.json("show", puppet.trace)
        assert shown["outcome"] == "running"
        assert [step["stdout"] for step in shown["steps"]] == ["begun\n"]
        reprise("verify", puppet.trace)

        # A recorder that waited for this query would keep out every new reader.
        with closing(sqlite3.connect(puppet.trace)) as database:
            query = database.execute("SELECT id FROM records")
            until = time.monotonic() + 1.5
            while time.monotonic() < until:
                assert rows()[0]["ending"] == "unfinished"
            query.close()
        assert puppet.receive()["stdout"] == "begun\nended\n"
        assert rows() == [{"ending": "exited", "stdout": "begun\nended\n"}]
        puppet.stop()
    reprise("verify", puppet.trace)


def test_every_writer_refuses_a_live_trace_and_leaves_it_whole(reprise):
    old = reprise.record("true")["trace"]
    with Puppet(reprise, "--backend", "container") as puppet:
        puppet.act("echo before")
        for command in (
            ["run", "--agent", "noop"],
            ["mcp"],
            ["fork", old, "--at", 0, "--agent", "noop"],
            ["rerun", old],
            ["shell", old],
            ["replay", old],
            ["export", old, "--format", "har"],
        ):
            arguments = [*command, "-o", puppet.trace, "--force"]
            error = reprise(*arguments, status=2, stdin=subprocess.DEVNULL).stderr
            assert f"{puppet.trace} is being recorded" in error
        puppet.act("echo after")
        episode = puppet.stop()
    assert [step["stdout"] for step in episode["steps"]] == ["before\n", "after\n"]
    reprise("verify", puppet.trace)

    reprise("run", "--backend", "container", "--agent", "noop", "-o", puppet.trace, "--force")
    assert reprise.json("show", puppet.trace)["steps"] == []
    assert list(reprise.folder.glob("*.trace?*")) == []
