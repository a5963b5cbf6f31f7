"""`batch --slurm` against Debian's slurmctld, slurmd and munged."""

import json
import os

import pytest
from driver import BINARY
from slurm_cluster import run_in_cluster
from tiny_suite import finished, last_digests, tiny_suite

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="slurmd needs root to start a job")


@pytest.mark.slow
def test_a_job_array_records_what_one_host_would(reprise, tmp_path):
    tiny_suite(tmp_path, "a", "b", "left-out")
    out = tmp_path / "it's 100%a $HOME"
    batch = ["batch", "suite", "--agent", "oracle", "--exclude", "left-*", "--gap", "0.5"]
    run = run_in_cluster(
        [BINARY, *batch, "-o", out, "--json", "--slurm", "--slurm-option=--wait"], tmp_path
    )
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert (result["finished"], result["recorded"]) == (2, 0)
    assert finished(out) == ["a/oracle/0.trace", "b/oracle/0.trace"]
    for job in range(2):
        log = out / "slurm" / f"{result['slurm_job']}_{job}.log"
        assert "1 of 1 finished, 1 recorded now" in log.read_text()

    reprise(*batch, "-o", "here", "--date", result["date"])
    assert last_digests(reprise, out) == last_digests(reprise, tmp_path / "here")
    assert reprise.json(*batch, "-o", out, "--slurm")["slurm_job"] is None


@pytest.mark.slow
def test_a_refused_job_is_reported_in_slurms_words(tmp_path):
    tiny_suite(tmp_path, "a")
    batch = [BINARY, "batch", "suite", "--agent", "noop", "-o", "out", "--slurm"]
    run = run_in_cluster([*batch, "--slurm-option", "--partition=missing"], tmp_path)
    assert run.returncode == 3, run.stderr
    assert "invalid partition specified: missing" in run.stderr
