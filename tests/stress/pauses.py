"""Stops and continues a running `reprise` and its QEMU."""

import os
import signal
import subprocess
import time
from contextlib import suppress

from driver import HANG_SECONDS
from puppet import children_of, process_status

LONGEST_RUN_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 0.1


def send(number, pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def pause(harness, chance):
    """Returns whether anything was seen to stand still."""
    qemu = children_of(harness)
    if not qemu:
        return False
    victims = chance.choice([[harness], qemu, [harness, *qemu]])
    send(signal.SIGSTOP, victims)
    try:
        time.sleep(chance.uniform(0, LONGEST_PAUSE_SECONDS))
        return any(status and status[0] == "T" for status in map(process_status, victims))
    finally:
        send(signal.SIGCONT, victims)


def finish_with_pauses(process, chance):
    """Returns its output, its errors and the number of pauses."""
    deadline, pauses = time.monotonic() + HANG_SECONDS, 0
    with process:
        while time.monotonic() < deadline:
            try:
                return *process.communicate(timeout=chance.uniform(0, LONGEST_RUN_SECONDS)), pauses
            except subprocess.TimeoutExpired:
                pauses += pause(process.pid, chance)
        process.kill()
    raise TimeoutError(process.args)
