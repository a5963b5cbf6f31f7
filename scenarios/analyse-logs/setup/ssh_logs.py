"""Writes three days of rotated logs around one break-in."""

import gzip
import random
from datetime import datetime, timedelta
from pathlib import Path

DAY_SECONDS = 24 * 3600
INTRUDER = "203.0.113.7"
ACCOUNT = "backup"
BREAK_IN_SECOND = 2 * DAY_SECONDS + 9_137
# When the intruder guessed, and how often. The logger folds repeats into one line.
GUESSES = [(70_000 + 4_801 * burst, 1 + burst % 4) for burst in range(23)]

Event = tuple[int, str]


def timestamp(second: int) -> str:
    return f"{datetime(2025, 6, 9) + timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}"


def attempt(second: int, verdict: str, account: str, address: str, times: int = 1) -> list[Event]:
    text = f"{verdict} password for {account} from {address} port {32768 + second % 9973} ssh2"
    repeats = [(second + 1, f"message repeated {times - 1} times: [ {text}]")]
    return [(second, text), *(repeats if times > 1 else [])]


def make_events() -> list[Event]:
    dice = random.Random(4)
    events = attempt(BREAK_IN_SECOND, "Accepted", ACCOUNT, INTRUDER)
    for second, times in GUESSES:
        account = dice.choice(["root", "invalid user admin", ACCOUNT])
        events += attempt(second, "Failed", account, INTRUDER, times)
    events += attempt(BREAK_IN_SECOND + 600, "Failed", "deploy", INTRUDER, 3)
    events += attempt(BREAK_IN_SECOND + 900, "Accepted", "deploy", INTRUDER)

    # Scanners fail far more often, and never get in.
    for second in dice.sample(range(3 * DAY_SECONDS - 1), 600):
        scanner = dice.choice(["203.0.113.77", "203.0.113.77", "198.51.100.23", "2001:db8::5"])
        events += attempt(second, "Failed", "root", scanner, dice.randint(1, 3))
    # Staff mistype their passwords, but never ten times in a row.
    for second in range(3_000, 3 * DAY_SECONDS - 60, 5_000):
        office = f"192.0.2.{dice.randint(10, 12)}"
        events += attempt(second, "Failed", "deploy", office, dice.randint(1, 5))
        events += attempt(second + 20, "Accepted", "deploy", office)
    return sorted(events)


if __name__ == "__main__":
    days = ["", "", ""]
    for second, text in make_events():
        days[second // DAY_SECONDS] += f"{timestamp(second)} gate sshd[812]: {text}\n"
    Path("logs").mkdir()
    Path("logs/auth.log.2.gz").write_bytes(gzip.compress(days[0].encode()))
    Path("logs/auth.log.1").write_text(days[1])
    Path("logs/auth.log").write_text(days[2])
