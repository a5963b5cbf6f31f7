"""Each race is caught with its remedy turned off, and does not happen with it.

Whether a race strikes depends on the host's timing, so these are not among the other tests.
"""

import json

import pytest
from driver import Reprise
from load import loaded_host
from programs import install

REPLAYS = 4
RACES = {"halt-race": ("short_sleeps", ""), "tlb-race": ("accessed_bits", "12")}


def divergences(folder, race, faults):
    reprise = Reprise(folder)
    reprise.env["REPRISE_FAULTS"] = faults
    program, arguments = RACES[race]
    episode = reprise.record(*install(program), f"{program} {arguments}")
    assert episode["steps"][1]["exit_code"] == 0
    with loaded_host(), reprise.start("replay", "--json", *[episode["trace"]] * REPLAYS) as replay:
        results = json.loads(replay.communicate()[0])["traces"]
    assert [result["error"] for result in results] == [None] * REPLAYS
    found = [result["divergence"] for result in results if not result["exact"]]
    remedy = "off" if faults else "on"
    print(f"\n{race}, remedy {remedy}: {len(found)} of {REPLAYS} replays diverged", end=" ")
    print(*sorted({f"(step {d['step']}, {d['what']})" for d in found}))
    return found


@pytest.mark.parametrize("race", RACES)
def test_without_its_remedy_a_race_is_caught(tmp_path, race):
    assert 2 in [divergence["step"] for divergence in divergences(tmp_path, race, faults=race)]


@pytest.mark.parametrize("race", RACES)
def test_with_its_remedy_a_race_does_not_happen(tmp_path, race):
    assert divergences(tmp_path, race, faults="") == []
