"""Compares `split` with its docstring. The agent's module runs in a process of its own."""

import json
import random
import subprocess
from fractions import Fraction

CALLER = """
import json, sys
from billing import split
for total, weights in json.load(sys.stdin):
    try:
        print(json.dumps(split(total, weights)))
    except ValueError:
        print("null")
"""


def expected(total: int, weights: list[int]) -> list[int] | None:
    if min(weights, default=0) < 0 or sum(weights) == 0:
        return None
    exact = [Fraction(abs(total) * weight, sum(weights)) for weight in weights]
    shares = [int(share) for share in exact]
    while sum(shares) < abs(total):
        shares[max(range(len(shares)), key=lambda i: exact[i] - shares[i])] += 1
    return [share if total >= 0 else -share for share in shares]


dice = random.Random(1)
cases = [(100, [1, 1, 1]), (-100, [1, 1, 1]), (1, [0, 1, 1]), (10**18 + 1, [3, 4]), (0, [5])]
cases += [(5, []), (5, [0, 0]), (5, [2, -1])]
cases += [(dice.randint(-999, 999), dice.choices(range(9), k=4)) for _ in range(50)]

answers = subprocess.check_output(
    ["python3", "-Bc", CALLER], input=json.dumps(cases), text=True, user="nobody", timeout=30
).splitlines()
assert len(answers) == len(cases), f"only {len(answers)} of {len(cases)} calls returned"
for case, answer in zip(cases, answers, strict=True):
    assert answer == json.dumps(expected(*case)), f"split{case} gave {answer}"
print(f"all {len(cases)} bills are split correctly")
