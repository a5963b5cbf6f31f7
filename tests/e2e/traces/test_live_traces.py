"""No command replaces a trace while it is being recorded."""

import subprocess

from puppet import Puppet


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
