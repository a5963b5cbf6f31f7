"""Drives the bank from threads and prints what came of it.

On one CPU, threads interleave where they block. So the journal sleeps, and each thread also sleeps
before every line of bank.py, which opens the gaps that preemption would open only rarely.
"""

import json
import threading
import time
from types import FrameType
from typing import Any

from bank import Bank

Transfer = tuple[str, str, int]


def pause(frame: FrameType, _event: str, _argument: object) -> Any:
    if not frame.f_code.co_filename.endswith("/bank.py"):
        return None
    time.sleep(0.002)
    return pause


def trial(balances: dict[str, int], transfers: list[Transfer]) -> dict[str, Any]:
    spans = []
    results = []

    def journal(_source: str, _target: str, amount: int) -> None:
        start = time.monotonic()
        time.sleep(0.3)
        if amount == 13:
            raise OSError("the journal is full")
        spans.append((start, time.monotonic()))

    def transfer(*arguments: Any) -> None:
        try:
            results.append(bank.transfer(*arguments))
        except OSError:
            results.append(False)

    bank = Bank(balances, journal)
    threads = [threading.Thread(target=transfer, args=each, daemon=True) for each in transfers]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + 5
    for thread in threads:
        thread.join(deadline - time.monotonic())
    if len(results) < len(transfers):
        return {"unfinished": len(transfers) - len(results)}
    return {
        "balances": [bank.balance(account) for account in balances],
        "made": sum(results),
        "journalled": len(spans),
        "overlapped": len(spans) > 1 and max(spans)[0] < min(spans)[1],
    }


threading.settrace(pause)
print(json.dumps([trial(*arguments) for arguments in json.loads(input())]))
