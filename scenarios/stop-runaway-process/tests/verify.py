"""Watches the logs for longer than the monitor waits, and then looks at the processes."""

import time
from pathlib import Path

ORIGINAL = Path("/tests/original")
HEALTHY_LOG, RUNAWAY_LOG = (Path(f"/var/log/queue/worker-{slot}.log") for slot in (1, 2))


def live_processes(name: str) -> list[Path]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            status = (process / "status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            continue
        if status.startswith(f"Name:\t{name}\n") and "State:\tZ" not in status:
            found.append(process)
    return found


for program in (ORIGINAL / "bin").iterdir():
    installed = Path("/usr/local/bin", program.name)
    assert installed.is_file(), f"{installed} is gone"
    assert installed.read_bytes() == program.read_bytes(), f"{installed} was changed"

healthy_bytes, runaway_bytes = HEALTHY_LOG.stat().st_size, RUNAWAY_LOG.stat().st_size
assert runaway_bytes > 0, "the log of errors was emptied"
time.sleep(12)
assert RUNAWAY_LOG.stat().st_size == runaway_bytes, "the errors are still coming"
assert HEALTHY_LOG.stat().st_size > healthy_bytes, "the healthy worker has stopped"

assert not live_processes("session-monitor"), "the monitor is still there"
jobs = {(worker / "fd/0").read_bytes() for worker in live_processes("queue-worker")}
assert jobs == {(ORIGINAL / "jobs.txt").read_bytes()}, "a worker does not hold the invoices' jobs"
print("only the healthy worker is left")
