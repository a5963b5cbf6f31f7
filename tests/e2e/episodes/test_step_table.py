"""What `run` and `fork` print while they record."""

from driver import HANG_SECONDS

# Takes one step, and a second once `go` exists.
AGENT = (
    """exec:read -r line; echo '{"command": "echo first"}'; read -r line;"""
    """ until [ -e go ]; do sleep 0.1; done; echo '{"command": "echo second"}'; read -r line"""
)


def test_each_step_reaches_a_pipe_as_it_ends(reprise, tmp_path):
    with reprise.start("run", "--agent", AGENT, "-o", "a.trace") as process:
        assert any("echo first" in line for line in process.stdout)
        # The episode outlasts its reader.
        process.stdout.close()
        (tmp_path / "go").touch()
        assert process.wait(timeout=HANG_SECONDS) == 0
    episode = reprise.json("show", "a.trace")
    assert (episode["outcome"], len(episode["steps"])) == ("unscored", 2)

    agent = reprise.script("echo third")
    printed = reprise("fork", "a.trace", "--at", 1, "--agent", agent, "-o", "b.trace").stdout
    rows = [line for line in printed.splitlines() if "echo" in line]
    assert [row.split()[-1] for row in rows] == ["first", "third"]
    assert "unscored" in printed
