"""`fidelity --table`, which needs no machine."""

import csv

import pytest
from pytest import approx

HEADER = "task,agent,real,sandbox\n"


def table(reprise, rows):
    path = reprise.new_path(".csv")
    path.write_text(HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def test_simplers_results_give_its_correlations(reprise, corpus):
    found = reprise.json("fidelity", "--table", corpus / "simpler" / "results.csv")["tasks"]
    with open(corpus / "simpler" / "expected.csv") as file:
        expected = list(csv.DictReader(file))
    assert [task["task"] for task in found] == [row["task"] for row in expected]
    for task, row in zip(found, expected, strict=True):
        for name in ("n", "pearson", "mmrv"):
            assert task[name] == approx(float(row[name]), abs=1e-9)


def test_passes_and_failures_give_kappa_and_further_runs_an_estimate(reprise):
    scores = [(1, 1)] * 40 + [(0, 1)] * 6 + [(1, 0)] * 2 + [(0, 0)] * 52
    scores += [("", 1)] * 480 + [("", 0)] * 520
    rows = [(f"t{number}", "a", *pair) for number, pair in enumerate(scores)]
    found = reprise.json("fidelity", "--table", table(reprise, rows))
    overall = found["overall"]
    assert overall["outcomes"]["kappa"] == approx(0.837925446)
    assert overall["over_tasks"]["pearson"] == approx(0.840690417)
    assert overall["ppi"]["real_mean_interval"] == approx([0.37719213, 0.49291786])
    assert (overall["pearson"], overall["pearson_reason"]) == (None, "it takes at least 2 points")
    assert len(found["unpaired"]) == 1000


def test_the_bootstrap_does_not_depend_on_the_order_of_rows(reprise):
    rows = [(f"t{t}", f"a{a}", a + t % 3, a + t * a % 4) for t in range(8) for a in range(4)]
    forward, backward = (
        reprise.json("fidelity", "--table", table(reprise, order))["overall"]
        for order in (rows, rows[::-1])
    )
    assert forward == backward
    low, high = forward["bootstrap_interval"]
    assert low < forward["pearson"] < high


def test_the_gate(reprise):
    path = table(reprise, [("t", "a", 0, 0), ("t", "b", 1, 2), ("t", "c", 2, 1)])
    assert "0.500 (n = 3)" in reprise("fidelity", "--table", path, "--min-correlation", 0.5).stdout
    failed = reprise("fidelity", "--table", path, "--min-correlation", 0.51, status=1)
    assert "r over agents is 0.500000, below 0.51" in failed.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "needs SANDBOX_DIR and REAL_DIR"),
        (("a", "b", "--table", "t.csv"), "give one or the other"),
        (("--table", "t.csv", "--min-correlation", 99), "from 0 to 1"),
        (("--table", "t.csv"), "t.csv: No such file"),
        (("--table", "/dev/zero"), "larger than the limit"),
    ],
)
def test_bad_usage(reprise, arguments, message):
    assert message in reprise("fidelity", *arguments, status=2).stderr
