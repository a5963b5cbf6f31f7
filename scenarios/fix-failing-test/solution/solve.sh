#!/bin/bash
set -eu

sed -i '/return \[round/d' billing.py
cat >>billing.py <<'PYTHON'
    if total < 0:
        return [-share for share in split(-total, weights)]
    shares = [total * weight // sum(weights) for weight in weights]
    losses = [total * weight % sum(weights) for weight in weights]
    by_loss = sorted(range(len(weights)), key=lambda index: -losses[index])
    for index in by_loss[: total - sum(shares)]:
        shares[index] += 1
    return shares
PYTHON
python3 -m unittest
