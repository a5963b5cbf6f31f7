"""The commands that only judge many traces or tasks share the batch's pool."""

import os
import shutil
import signal

import pytest
from driver import HANG_SECONDS, Reprise, wait_until
from puppet import children_of


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """a is slow to replay and breaks a rule, b is no trace, and c is quick."""
    reprise = Reprise(tmp_path_factory.mktemp("traces"))
    folder = reprise.folder / "all"
    folder.mkdir()
    slow = reprise.record("head -c 20M /dev/zero | sha256sum", "rm /etc/passwd")
    shutil.copy(slow["trace"], folder / "a.trace")
    (folder / "b.trace").write_text("no trace")
    shutil.copy(reprise.record("true")["trace"], folder / "c.trace")
    return folder


@pytest.mark.parametrize("command", ["replay", "verify", "audit"])
def test_workers_report_what_one_process_would(reprise, traces, command):
    # Work that only reads gets workers once there is enough of it.
    paths = [traces] * (1 if command == "replay" else 40)
    for form in ([], ["--json"]):
        alone = reprise(command, *paths, *form, "-j", 1, status=2)
        together = reprise(command, *paths, *form, "-j", 3, status=2)
        assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)
        assert "a.trace" in alone.stdout and "b.trace" in alone.stderr


def test_a_worker_that_dies_fails_only_its_own_trace(reprise, traces):
    with reprise.start("replay", traces / "a.trace", traces / "c.trace", "-j", 2) as process:
        wait_until(lambda: children_of(process.pid))
        os.kill(children_of(process.pid)[0], signal.SIGKILL)
        out, err = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == 3
    assert "a.trace: the worker died of signal 9" in err
    assert "c.trace: exact" in out and "a.trace" not in out


def test_the_other_traces_of_a_worker_that_dies_get_another(reprise, traces):
    count = 300
    with reprise.start("verify", *[traces / "c.trace"] * count, "-j", 2) as process:
        wait_until(lambda: children_of(process.pid))
        process.send_signal(signal.SIGSTOP)  # so that it reaps no worker meanwhile
        for worker in children_of(process.pid)[-1:]:
            os.kill(worker, signal.SIGKILL)
        process.send_signal(signal.SIGCONT)
        out, err = process.communicate(timeout=HANG_SECONDS)
    # The worker may have finished just before it was killed.
    assert (process.returncode, out.count("c.trace: intact")) in {(3, count - 1), (0, count)}, err


def test_a_worker_is_no_command(reprise):
    assert "worker" not in reprise("--help").stdout
    assert "only Reprise itself" in reprise("internal-worker", status=2).stderr
