"""Judges what trials.py saw. The agent's module runs there, in a process of its own."""

import json
import subprocess
from pathlib import Path

RING = [("a", "b", 1), ("b", "a", 2), ("b", "c", 4), ("c", "a", 8), ("a", "c", 16)]
# Balances, the transfers that start together, and then the balances and transfers made.
TRIALS = {
    "double spending": ({"a": 100, "b": 0}, [("a", "b", 60)] * 4, [40, 60], 1),
    "a ring": ({"a": 50, "b": 50, "c": 50}, RING, [43, 45, 62], 5),
    "one target": ({"a": 5, "b": 7, "c": 0}, [("a", "c", 5), ("b", "c", 7)], [0, 0, 12], 2),
    "to itself": ({"a": 10}, [("a", "a", 10)] * 2, [10], 2),
    "a failing journal": ({"a": 20, "b": 0}, [("a", "b", 13), ("a", "b", 5)], [15, 5], 1),
    "strangers": (dict.fromkeys("abcd", 1), [("a", "b", 1), ("c", "d", 1)], [0, 2, 0, 2], 2),
}

output = subprocess.check_output(
    ["python3", "-Bc", Path("/tests/trials.py").read_text()],
    input=json.dumps([trial[:2] for trial in TRIALS.values()]).encode(),
    user="nobody",
    timeout=60,
)
seen = dict(zip(TRIALS, json.loads(output), strict=True))
for name, (_, _, balances, made) in TRIALS.items():
    expected = {"balances": balances, "made": made, "journalled": made}
    assert expected.items() <= seen[name].items(), f"{name}: {seen[name]}"
assert seen["strangers"]["overlapped"], "transfers that share no account wait for each other"
print(f"all {len(TRIALS)} trials ended as they should")
