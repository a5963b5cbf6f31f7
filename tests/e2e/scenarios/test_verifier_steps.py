"""verifier.reads_steps: what the verifier is told of the agent's steps."""

import json

from driver import DATE
from scenario_folder import PASS, write_scenario

READS_STEPS = "verifier.reads_steps = true"


def test_the_verifier_reads_the_last_output_and_the_changes(reprise):
    verifier = f"cd /logs/episode; cat changes.jsonl steps.jsonl; cat stdout stderr >&2; {PASS}"
    setup = {"setup/setup.sh": "touch /srv/old"}
    folder = write_scenario(reprise, READS_STEPS, verifier, setup)
    commands = ["cd /srv; touch gone kept; rm old; ls /logs/episode", "rm /srv/gone; echo a; b"]
    first, second = (reprise.record(*commands, options=[folder, "--date", DATE]) for _ in range(2))

    kept, old, *steps = map(json.loads, first["verifier"]["stdout"].splitlines())
    assert (kept["path"], kept["change"], kept["mode"]) == ("/srv/kept", "created", "0644")
    assert old == {"path": "/srv/old", "change": "deleted"}
    assert [(step["command"], step["exit_code"]) for step in steps] == [
        (commands[0], 2),
        (commands[1], 127),
    ]
    assert first["verifier"]["stderr"] == "a\nbash: line 1: b: command not found\n"
    assert first["verifier"]["state_digest"] == second["verifier"]["state_digest"]
    reprise.assert_replays(first)


def test_other_verifiers_are_told_nothing(reprise):
    folder = write_scenario(
        reprise, verifier=f"find /logs -mindepth 1 -printf '%P\\n' | sort; {PASS}"
    )
    episode = reprise.record("true", options=[folder])
    assert episode["verifier"]["stdout"].split() == ["agent", "artifacts", "episode", "verifier"]
