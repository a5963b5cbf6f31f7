"""What is left to chance on a real machine is the same in every replay."""

import time
from pathlib import Path

import pytest
from driver import DATE
from load import loaded_host
from programs import install
from puppet import Puppet

RANDOM = "head -c 16 /dev/urandom | base64; echo $RANDOM; cat /proc/sys/kernel/random/uuid"


def digests(episode):
    return [step["state_digest"] for step in [episode["setup"], *episode["steps"]]]


@pytest.mark.slow
@loaded_host()
def test_chance_replays_exactly_on_a_loaded_host(reprise):
    episode = reprise.record(
        *install("chaos"),
        *install("short_sleeps"),
        *install("accessed_bits"),
        RANDOM,
        "date +%s.%N",
        "chaos",
        "for i in 1 2 3 4; do (for j in $(seq 200); do echo -n $i; done) & done; wait",
        "dd if=/dev/urandom of=data bs=64k count=16 conv=fsync status=none && sync && cksum data",
        "accessed_bits",
        "short_sleeps",
    )
    assert [step["exit_code"] for step in episode["steps"]] == [0] * 10
    chaos, race, _, reclaim, sleeps = (step["stdout"] for step in episode["steps"][5:])
    assert chaos.split()[::2] == ["rdtsc", "race", "signals"]
    assert sorted(race) == sorted("1234" * 200)
    assert "Kept: 6000 pages" not in reclaim and "Kept:" in reclaim
    assert sleeps.startswith("20000 sleeps")
    reprise.assert_replays(episode)


def test_the_agents_pace_changes_nothing(reprise):
    commands = [f"(sleep 1.5; {RANDOM} > late) &", "date +%N", "cat late"]
    hurried = reprise.record(*commands, options=["--date", DATE, "--seed", 7])
    with Puppet(reprise, "--date", DATE, "--seed", 7) as puppet:
        for command in commands:
            time.sleep(1)
            puppet.act(command)
        slow = puppet.stop()
    assert len(set(digests(hurried))) == 4
    assert digests(slow) == digests(hurried)
    assert slow["steps"][2]["stdout"] == hurried["steps"][2]["stdout"] != ""


def test_another_seed_gives_other_random_bytes(reprise):
    one, other = (reprise.record(RANDOM, options=["--date", DATE, "--seed", n]) for n in (1, 2))
    lines = [episode["steps"][0]["stdout"].splitlines() for episode in (one, other)]
    assert all(a != b for a, b in zip(*lines, strict=True))
    assert digests(one)[0] != digests(other)[0]


def test_the_date_is_the_one_asked_for(reprise):
    episode = reprise.record("date -u +%FT%R", options=["--date", "1999-12-31T23:30:00-02:00"])
    assert episode["date"] == "2000-01-01T01:30:00Z"
    assert episode["steps"][0]["stdout"] == "2000-01-01T01:30\n"


def test_both_ways_of_finding_written_pages_give_one_digest(reprise):
    def record():
        """Only the quicker way holds a userfaultfd, one for RAM and one for the disk."""
        with Puppet(reprise, "--date", DATE) as puppet:
            puppet.act("seq 50000 > numbers")
            puppet.act("rm numbers")
            files = [str(fd.readlink()) for fd in Path(f"/proc/{puppet.qemu}/fd").iterdir()]
            return files.count("anon_inode:[userfaultfd]"), digests(puppet.stop())

    watchers, expected = record()
    if watchers == 0:
        (check,) = (c for c in reprise.json("doctor")["checks"] if c["name"] == "digest")
        assert not check["ok"], "the host has the quicker way, but the probe did not take it"
        pytest.skip(check["detail"])
    assert (watchers, len(set(expected))) == (2, 3)
    reprise.env["REPRISE_WHOLE_PAGEMAP"] = "1"
    assert record() == (0, expected)


def test_a_waiting_episode_uses_no_cpu(reprise):
    with Puppet(reprise) as puppet:
        puppet.act("while :; do :; done &")
        before = puppet.qemu_cpu_ticks()
        time.sleep(2)
        # The two counts are rounded separately.
        assert puppet.qemu_cpu_ticks() - before <= 2
