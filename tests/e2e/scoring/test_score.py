"""`score` on recorded episodes."""

import csv
import shutil
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest
from driver import Reprise
from graded_episodes import make_task, record, scripted
from pytest import approx

SCRIPT = "script:agent.jsonl"
FORMULA = '=1+1,"é<'


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("score")
    reprise = Reprise(folder)
    tasks = {"a": make_task(folder / "a", "plain"), "b": make_task(folder / "b", FORMULA)}
    for task, seed, reward in [("a", 0, 1), ("a", 1, 0.5), ("b", 0, 1), ("b", 1, "junk")]:
        agent = scripted(reprise, f"echo {reward} >/tmp/reward")
        record(reprise, f"runs/{task}{seed}.trace", tasks[task], agent, "--seed", seed)
    for task in tasks:
        record(reprise, f"runs/noop-{task}.trace", tasks[task], "noop")
    return folder / "runs"


@pytest.fixture
def runs(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "runs")


def agents(scores):
    return {agent["agent"]: agent for agent in scores["agents"]}


def change(trace, sql):
    with closing(sqlite3.connect(trace)) as database, database:
        database.execute(sql)


def test_rates_rewards_and_differences(reprise, runs):
    scores = reprise.json("score", runs)
    script = agents(scores)[SCRIPT]
    assert script["scored"] == 4
    assert (script["outcomes"]["failed"], script["outcomes"]["verifier_error"]) == (1, 1)
    assert script["pass_rate"] == 0.5
    assert script["pass_rate_interval"] == approx([0.150039, 0.849961], abs=1e-6)
    assert script["pass_rate_without_verifier_errors"] == approx(2 / 3)
    assert script["mean_reward"] == approx(2.5 / 3)
    assert script["pass_k"][1] == {"k": 2, "pass_at_k": 1, "pass_hat_k": 0}
    (difference,) = scores["differences"]
    assert (difference["first"], difference["difference"]) == ("noop", -0.5)
    assert difference["difference_interval"] is None
    assert difference["difference_interval_reason"] == "the data show no spread"
    assert scores["copies"] == scores["unreadable"] == scores["warnings"] == []

    query = "SELECT cpu_ns FROM steps WHERE kind = 'action'"
    steps = [reprise.json("sql", trace, query)[0] for trace in runs.glob("[ab]?.trace")]
    assert script["cpu_ns"] == sum(step["cpu_ns"] for step in steps) > 0
    assert agents(scores)["noop"]["cpu_ns"] == 0


def test_the_table_shows_errors_apart(reprise, runs):
    lines = [
        " ".join(line.split()) for line in reprise("score", runs, "--by-task").stdout.split("\n")
    ]
    assert lines[2].startswith(f"{SCRIPT} 2 2/4 50.0% 15.0% to 85.0% 0.833 0 0 ")
    assert f"{SCRIPT} 1 0 1 66.7% 0 0 0" in lines
    assert f"{SCRIPT} plain 1/2 50.0% 9.5% to 90.5% 0.750 0" in lines
    assert "[1] undefined: the data show no spread" in lines


def test_a_replay_or_a_copy_counts_once(reprise, runs):
    before = reprise.json("score", runs)
    reprise("replay", runs / "a0.trace", "-o", runs / "replay.trace")
    shutil.copy(runs / "a0.trace", runs / "copy.trace")
    after = reprise.json("score", runs)
    assert after["agents"] == before["agents"]
    assert after["copies"] == [
        {"trace": str(runs / name), "original": str(runs / "a0.trace")}
        for name in ("copy.trace", "replay.trace")
    ]
    assert reprise.json("score", runs, runs)["agents"] == before["agents"]


def test_a_second_run_counts_and_a_changed_scenario_is_reported(reprise, runs, tmp_path):
    record(reprise, "more/again.trace", make_task(tmp_path / "new", "plain", "Reworded."), "noop")
    scores = reprise.json("score", runs, "more")
    assert agents(scores)["noop"]["scored"] == 3
    changed, repeated = scores["warnings"]
    assert (changed["rule"], repeated["rule"]) == ("changed_scenario", "repeated_seed")
    assert "again.trace" in changed["message"]


def test_tokens_are_summed_and_options_tell_agents_apart(reprise, tmp_path):
    usage = '{"type": "usage", "input_tokens": 70, "output_tokens": 5, "cached_tokens": 60}\n'
    (tmp_path / "lines").write_text(usage * 2 + '{"type": "stop"}\n')
    options = ("--agent-option", "shown_bytes=2000")
    reprise("run", "--agent", "exec:cat lines; cat >/dev/null", "-o", "1.trace", *options)
    (agent,) = reprise.json("score", "1.trace")["agents"]
    assert agent["agent"].endswith(" shown_bytes=2000")
    assert (agent["input_tokens"], agent["output_tokens"]) == (140, 10)
    assert (agent["cached_tokens"], agent["cache_write_tokens"]) == (120, 0)
    assert (agent["outcomes"]["unscored"], agent["pass_rate"]) == (1, None)


def test_an_interrupted_episode_is_shown_and_not_scored(reprise, runs):
    change(runs / "a1.trace", "DELETE FROM records WHERE kind = 'seal'")
    script = agents(reprise.json("score", runs))[SCRIPT]
    assert (script["outcomes"]["interrupted"], script["scored"]) == (1, 3)
    assert script["pass_k"][1]["pass_at_k_reason"] == "a task has fewer than 2 scored trials"


def test_an_unreadable_trace_does_not_hide_the_rest(reprise, runs):
    cut = runs / "a1.trace"
    cut.write_bytes(cut.read_bytes()[:5000])
    scores = reprise.json("score", runs, status=1)
    assert agents(scores)[SCRIPT]["scored"] == 3
    assert [file["trace"] for file in scores["unreadable"]] == [str(cut)]
    assert "a1.trace is truncated" in reprise("score", runs, status=1).stderr


def test_a_score_reads_no_step_record_and_no_syscall(reprise, runs):
    before = reprise.json("score", runs)
    change(runs / "a0.trace", "UPDATE records SET data = '' WHERE kind NOT IN ('header', 'seal')")
    assert reprise.json("score", runs) == before


def test_csv_and_junit(reprise, runs, tmp_path):
    reprise("score", runs, "--csv", "scores.csv", "--junit", "scores.xml")
    with open(tmp_path / "scores.csv", encoding="utf-8-sig", newline="") as file:
        rows = [
            (r["agent"], r["task"], r["verifier_error"], r["mean_reward"])
            for r in csv.DictReader(file)
        ]
    assert rows[2:] == [(SCRIPT, "'" + FORMULA, "1", "1"), (SCRIPT, "plain", "0", "0.75")]

    suite = ElementTree.parse(tmp_path / "scores.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["6", "3", "1"]
    assert suite.find("testcase[error]").get("name") == f"{FORMULA}, {SCRIPT}, seed 1"

    for option in ("--csv", "--junit"):
        assert "is a trace" in reprise("score", runs, option, runs / "a0.trace", status=2).stderr
