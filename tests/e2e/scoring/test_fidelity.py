"""`fidelity` on recorded episodes. Another date in the guest stands in for another environment."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from driver import Reprise
from graded_episodes import make_task, record, scripted
from pytest import approx

DEPENDS_ON_THE_YEAR = ("echo same", "date +%Y", "date +%Y | grep -q 2026 && echo 1 >/tmp/reward")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fidelity")
    reprise = Reprise(folder)
    a, b = make_task(folder / "a", "a"), make_task(folder / "b", "b")
    for side, year in [("sandbox", 2026), ("real", 2027), ("repeat", 2027)]:
        date = ("--date", f"{year}-06-01")
        record(reprise, f"{side}/a.trace", a, scripted(reprise, *DEPENDS_ON_THE_YEAR), *date)
        record(reprise, f"{side}/b.trace", b, scripted(reprise, f"echo 1 >/tmp/reward # {year}"))
    for side in ("sandbox", "real"):
        record(reprise, f"{side}/noop.trace", a, "noop")
    record(reprise, "sandbox/extra.trace", a, "noop", "--seed", 1)
    return folder


@pytest.fixture(autouse=True)
def sides(recorded, tmp_path):
    shutil.copytree(recorded, tmp_path, dirs_exist_ok=True)


def test_outcomes_and_steps_are_compared_in_pairs(reprise):
    found = reprise.json("fidelity", "sandbox", "real")
    overall, outcomes = found["overall"], found["overall"]["outcomes"]
    cells = ("both_pass", "sandbox_only", "real_only", "both_fail")
    assert [outcomes[cell] for cell in cells] == [1, 1, 0, 1]
    assert (outcomes["kappa"], outcomes["mcc"]) == approx((0.4, 0.5))
    assert (overall["unit"], overall["n"], overall["pearson"]) == ("agent", 2, approx(1))
    assert (overall["over_pairs"]["unit"], overall["over_pairs"]["pearson"]) == (
        "pair",
        approx(0.5),
    )
    assert overall["ppi"]["sandbox_runs"] == 1
    assert overall["ppi"]["real_mean_interval"][0] == 0

    same = found["same_actions"]
    assert (same["pairs"], same["steps"], same["outcomes"]["agreement"]) == (2, 3, 0.5)
    assert same["agreeing_steps"] == {"exit_status": 2, "output": 2, "file_changes": 2, "all": 1}
    assert [(pair["same_actions"], pair["parts_at"]) for pair in found["pairs"]] == [
        (True, None),
        (True, {"step": 2, "action": "date +%Y", "what": ["stdout"]}),
        (False, None),
    ]
    assert [episode["trace"] for episode in found["unpaired"]] == ["sandbox/extra.trace"]
    assert [warning["rule"] for warning in found["warnings"]] == ["same_backend"]


def test_a_repeat_of_the_real_side_gives_the_ceiling(reprise):
    arguments = ("fidelity", "sandbox", "real", "--real-repeat", "repeat")
    ceiling = reprise.json(*arguments)["ceiling"]
    assert ceiling["overall"]["outcomes"]["kappa"] == 1
    assert ceiling["same_actions"]["agreeing_steps"]["all"] == 4

    lines = [" ".join(line.split()) for line in reprise(*arguments).stdout.split("\n")]
    assert "steps agree 33.3% (1/3) 100.0% (4/4)" in lines
    assert "a script:agent.jsonl 0 passed (1) failed (0) step 2, in stdout: date +%Y" in lines


def test_a_replay_is_not_the_other_side(reprise, tmp_path):
    (tmp_path / "replayed").mkdir()
    reprise("replay", "real/b.trace", "-o", "replayed/b.trace")
    found = reprise.json("fidelity", "replayed", "real", status=2)
    assert found["pairs"] == []
    assert "the same recording as real/b.trace" in found["unpaired"][0]["reason"]
    assert (
        reprise.json("fidelity", "sandbox", "real", "--real-repeat", "real")["ceiling"]["pairs"]
        == []
    )


def test_the_gate_fails_where_only_one_side_varies(reprise):
    reprise("fidelity", "sandbox", "real", "--min-correlation", 1)
    reprise("fidelity", "sandbox", "repeat")
    refusal = reprise("fidelity", "sandbox", "repeat", "--min-correlation", 0, status=1).stderr
    assert "r over tasks is undefined: the sandbox's scores are constant" in refusal


def test_a_damaged_step_leaves_out_its_trace_alone(reprise, tmp_path):
    with closing(sqlite3.connect(tmp_path / "real" / "a.trace")) as database, database:
        database.execute("UPDATE records SET data = 'x' WHERE kind = 'step' AND step = 2")
    found = reprise.json("fidelity", "sandbox", "real", status=1)
    assert [file["trace"] for file in found["unreadable"]] == ["real/a.trace"]
    assert len(found["pairs"]) == 2
